import { accountOperations, adminOperations } from './access';
import { catalogueOperations } from './catalogue';
import { configOperations } from './config';
import { referenceOperations } from './reference';
import { loggerOperations } from './logger';
import { schemaOperations } from './schemas';
import { tokenOperations } from './tokens';
import { workerOperations } from './workers';

/** The whole API, under the headings of its reference. */
export const sections = {
  Workers: workerOperations,
  Config: configOperations,
  'Loggers and log files': loggerOperations,
  'Restart control': tokenOperations,
  Catalogue: catalogueOperations,
  'Message schemas': schemaOperations,
  'Your account': accountOperations,
  Administration: adminOperations,
  Reference: referenceOperations,
};
