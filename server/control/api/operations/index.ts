import { accountOperations, adminOperations } from './access';
import { catalogueOperations } from './catalogue';
import { configOperations } from './config';
import { referenceOperations } from './reference';
import { schemaOperations } from './schemas';
import { workerOperations } from './workers';

/** The whole API, under the headings of its reference. */
export const sections = {
  Workers: workerOperations,
  Config: configOperations,
  Catalogue: catalogueOperations,
  'Message schemas': schemaOperations,
  'Your account': accountOperations,
  Administration: adminOperations,
  Reference: referenceOperations,
};
