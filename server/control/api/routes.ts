import * as z from 'zod';
import type { Method, Operation } from './operation';
import { sections } from './operations';

export const API_ROOT = '/api/v1';

export interface Route extends Operation {
  method: Method;
  /** Below API_ROOT, such as `/workers/{name}/stop`. */
  path: string;
  section: string;
  /** The input keys that the path holds. */
  parameters: string[];
  /** Whether the other keys come from a JSON body, rather than from the query. */
  hasBody: boolean;
}

export type JsonSchema = z.core.JSONSchema.JSONSchema;

export const routes: Route[] = Object.entries<Record<string, Operation>>(sections).flatMap(([section, operations]) =>
  Object.entries(operations).map(([route, operation]) => {
    const [method, path] = route.split(' ') as [Method, string];
    const parameters = path.split('/').flatMap((segment) => parameterIn(segment) ?? []);
    return { ...operation, method, path, section, parameters, hasBody: method !== 'GET' && method !== 'DELETE' };
  }),
);

function parameterIn(segment: string): string | undefined {
  return /^\{(\w+)\}$/.exec(segment)?.[1];
}

/** The routes of any method that fit a path, with its parameters still encoded. The most literal route comes first. */
export function matchRoutes(path: string): { route: Route; values: [string, string][] }[] {
  const given = path.split('/');
  return routes
    .flatMap((route) => {
      const wanted = route.path.split('/');
      const fits = (segment: string, at: number) => (parameterIn(segment) ? given[at] : segment === given[at]);
      if (wanted.length !== given.length || !wanted.every(fits)) return [];
      const values = route.parameters.map((key): [string, string] => [key, given[wanted.indexOf(`{${key}}`)]!]);
      return { route, values };
    })
    .sort((a, b) => a.values.length - b.values.length);
}

const inputSchemas = new Map<Route, JsonSchema>();

export function inputSchemaOf(route: Route): JsonSchema {
  if (!inputSchemas.has(route)) {
    const { $schema: _dialect, ...schema } = z.toJSONSchema(route.input, { io: 'input', unrepresentable: 'any' });
    inputSchemas.set(route, schema);
  }
  return inputSchemas.get(route)!;
}
