import manifest from '@/package.json';
import { ROLE_TITLES } from '@/server/schemas/roles';
import { API_ROOT, inputSchemaOf, type JsonSchema, type Route, routes } from './routes';

export interface RouteInput {
  name: string;
  in: 'path' | 'query' | 'body';
  required: boolean;
  schema: JsonSchema;
}

export function inputsOf(route: Route): RouteInput[] {
  const { properties = {}, required = [] } = inputSchemaOf(route);
  return Object.entries(properties).map(([name, schema]) => ({
    name,
    in: route.parameters.includes(name) ? 'path' : route.hasBody ? 'body' : 'query',
    required: required.includes(name),
    schema: schema as JsonSchema,
  }));
}

export function openApiDocument(): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) (paths[route.path] ??= {})[route.method.toLowerCase()] = describe(route);
  return {
    openapi: '3.1.0',
    info: { title: 'Tailrace', version: manifest.version },
    servers: [{ url: API_ROOT }],
    security: [{ token: [] }],
    paths,
    components: {
      securitySchemes: { token: { type: 'http', scheme: 'bearer', description: 'An API token from the console' } },
      responses: {
        Error: { description: 'The cause, and often the way out', content: json(objectOf({ error }, ['error'])) },
      },
    },
  };
}

const json = (schema: object) => ({ 'application/json': { schema } });
const objectOf = (properties: object, required: string[]) => ({ type: 'object', properties, required });
const text = { type: 'string' };
const error = objectOf(
  { code: text, message: text, fix: text, fields: { type: 'object', additionalProperties: text } },
  ['code', 'message'],
);

/** Such as `postWorkersByNameStop`. */
export function operationIdOf({ method, path }: Route): string {
  const words = `${method.toLowerCase()}${path.replaceAll('{', 'by-')}`;
  return words.replace(/\W+(\w?)/g, (_, letter: string) => letter.toUpperCase());
}

function describe(route: Route): object {
  const inputs = inputsOf(route);
  const body = inputs.filter((input) => input.in === 'body');
  const required = body.filter((input) => input.required).map(({ name }) => name);
  const properties = Object.fromEntries(body.map(({ name, schema }) => [name, schema]));
  return {
    operationId: operationIdOf(route),
    tags: [route.section],
    summary: route.summary,
    description: route.role === 'anyone' ? 'Needs no login.' : `Needs at least the ${ROLE_TITLES[route.role]} role.`,
    'x-least-role': route.role,
    ...(route.role === 'anyone' && { security: [] }),
    parameters: inputs.filter((input) => input.in !== 'body'),
    ...(body.length > 0 && {
      requestBody: {
        required: required.length > 0,
        content: json({ ...objectOf(properties, required), additionalProperties: false }),
      },
    }),
    responses: {
      200: { description: 'The answer', content: { [route.produces ?? 'application/json']: {} } },
      ...(route.method !== 'GET' && { 204: { description: 'Done, with nothing to say' } }),
      default: { $ref: '#/components/responses/Error' },
    },
  };
}
