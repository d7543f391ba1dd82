import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import avro from 'avsc';
import { onTestFinished } from 'vitest';

/** A server on loopback that answers with JSON, until the test ends. */
export async function serveJson(answer: (request, body: string) => [number, unknown]): Promise<string> {
  const server = createServer(async (request, response) => {
    const [status, body] = answer(request, await text(request));
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export const basic = (login: string) => `Basic ${Buffer.from(login).toString('base64')}`;

/** Whether every datum of `older` can be read as `newer`. avsc lets a union pass if any one branch can. */
function canRead(newer: string, older: string): boolean {
  const [reader, writer] = [newer, older].map((schema) =>
    avro.Type.forSchema(JSON.parse(schema), { wrapUnions: true }),
  );
  try {
    reader.createResolver(writer);
    for (const { name, type } of writer.fields ?? []) {
      for (const branch of type.types ?? []) reader.field(name)?.type.createResolver(branch);
    }
    return true;
  } catch {
    return false;
  }
}

/** The part of Confluent's Schema Registry API that producers and consumers use, with backward compatibility. */
export async function startRegistry({ login }: { login?: string } = {}) {
  const schemas: string[] = [];
  const subjects = new Map<string, string[]>();
  const state = { readOnly: false };
  const url = await serveJson((request, body) => {
    if (login && request.headers.authorization !== basic(login))
      return [401, { error_code: 401, message: 'Unauthorized' }];
    const [, kind, name, last] = request.url.split('?')[0].split('/').map(decodeURIComponent);
    if (kind === 'schemas') return [200, { schema: schemas[Number(last) - 1] }];
    if (kind !== 'subjects') return [404, { error_code: 404, message: 'Not found' }];
    if (!name) return [200, [...subjects.keys()]];
    const { schema } = JSON.parse(body);
    const versions = subjects.get(name) ?? [];
    if (last && state.readOnly) return [403, { error_code: 40301, message: 'User is denied operation Write' }];
    if (!versions.includes(schema)) {
      if (!last) return [404, { error_code: 40403, message: 'Schema not found' }];
      if (versions.length > 0 && !canRead(schema, versions.at(-1)!)) {
        return [409, { error_code: 409, message: 'Schema being registered is incompatible with an earlier schema' }];
      }
      subjects.set(name, [...versions, schema]);
      if (!schemas.includes(schema)) schemas.push(schema);
    }
    return [200, { id: schemas.indexOf(schema) + 1 }];
  });
  return { url, subjects, state };
}
