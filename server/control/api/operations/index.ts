import { catalogueOperations } from './catalogue';
import { schemaOperations } from './schemas';
import { workerOperations } from './workers';

/** The whole API, under the headings of its reference. */
export const sections = {
  Workers: workerOperations,
  Catalogue: catalogueOperations,
  'Message schemas': schemaOperations,
};
