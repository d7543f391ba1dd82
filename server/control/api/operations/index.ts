import { catalogueOperations } from './catalogue';
import { workerOperations } from './workers';

/** The whole API, under the headings of its reference. */
export const sections = {
  Workers: workerOperations,
  Catalogue: catalogueOperations,
};
