import { operation } from '@/server/control/api/operation';
import { tryDataMap } from '@/server/control/data-maps';
import { dataMapTrial } from '@/server/schemas/data-map';

export const dataMapOperations = {
  'POST /data-maps/test': operation({
    summary: "List a copybook's fields, and read the first records of some data with it. Nothing is stored",
    role: 'dba',
    input: dataMapTrial.shape,
    run: tryDataMap,
  }),
};
