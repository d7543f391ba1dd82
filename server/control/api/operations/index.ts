import { accountOperations, adminOperations } from './access';
import { catalogueOperations } from './catalogue';
import { configOperations } from './config';
import { dataMapOperations } from './data-maps';
import { hostOperations } from './hosts';
import { importOperations } from './import';
import { mappingOperations } from './mappings';
import { monitoringOperations } from './monitoring';
import { referenceOperations } from './reference';
import { loggerOperations } from './logger';
import { schemaChangeOperations } from './schema-changes';
import { schemaOperations } from './schemas';
import { tokenOperations } from './tokens';
import { setupOperations } from './setup';
import { verifyOperations } from './verify';
import { workerOperations } from './workers';
import { workflowOperations } from './workflows';

/** The whole API, under the headings of its reference. */
export const sections = {
  Workers: workerOperations,
  Hosts: hostOperations,
  Config: configOperations,
  'Setting up and browsing': setupOperations,
  'Loggers and log files': loggerOperations,
  'Restart control': tokenOperations,
  'Verify and cut over': verifyOperations,
  Workflows: workflowOperations,
  Monitoring: monitoringOperations,
  Mappings: mappingOperations,
  'Data maps': dataMapOperations,
  Import: importOperations,
  Catalogue: catalogueOperations,
  'Message schemas': schemaOperations,
  'Schema changes and parked rows': schemaChangeOperations,
  'Your account': accountOperations,
  Administration: adminOperations,
  Reference: referenceOperations,
};
