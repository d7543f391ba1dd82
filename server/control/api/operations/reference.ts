import { operation } from '@/server/control/api/operation';

export const referenceOperations = {
  'GET /openapi.json': operation({
    summary: 'This API, as an OpenAPI 3.1 document',
    role: 'viewer',
    // Imported late, since the list of routes holds this one.
    run: async (): Promise<object> => (await import('@/server/control/api/openapi')).openApiDocument(),
  }),
};
