import { describe, expect, test, vi } from 'vitest';
import { hasRole, roles } from '@/server/control/actor';
import { MAX_BODY_BYTES } from '@/server/control/api/read-input';
import { jsonLines } from '@/server/control/api/responses';
import { inputSchemaOf, routes } from '@/server/control/api/routes';
import { sections } from '@/server/control/api/operations';
import { metadata } from '@/server/control/metadata';
import { TailraceError } from '@/server/errors';
import { Caller, useHome } from './site';

useHome();

describe('a request', () => {
  test('to an unknown path or with the wrong method says what there is', async () => {
    const viewer = await Caller.as('viewer');
    expect((await viewer.send('/api/v1/nothing')).error).toMatchObject({
      code: 'not-found',
      fix: expect.stringMatching(/openapi/),
    });
    const wrong = await viewer.send('/api/v1/workers', { method: 'DELETE' });
    expect([wrong.status, wrong.headers.get('allow')]).toEqual([405, 'GET']);
    expect(await viewer.status('GET /registrations/{id}', { id: 'a/b %' })).toBe(404);
  });

  test('with a cookie is refused unless it comes from our own page', async () => {
    const admin = await Caller.as('admin');
    const put = (headers) =>
      admin.send('/api/v1/settings/folders', {
        method: 'PUT',
        body: '{"targets":[],"certificates":[]}',
        headers: { 'content-type': 'application/json', ...headers },
      });
    expect((await put({})).status).toBe(403);
    expect((await put({ 'x-tailrace-console': '1', 'sec-fetch-site': 'same-site' })).status).toBe(403);
    expect((await put({ 'x-tailrace-console': '1', 'sec-fetch-site': 'same-origin' })).status).toBe(204);
    expect((await admin.send('/api/v1/audit/export', { headers: { 'sec-fetch-site': 'cross-site' } })).status).toBe(
      403,
    );
    expect((await admin.send('/api/v1/audit/export', { headers: { 'sec-fetch-site': 'none' } })).status).toBe(200);
  });

  test('with a bad token does not fall back on its cookie', async () => {
    const { session } = (await Caller.as('admin')).credentials;
    const { status, headers } = await new Caller({ session, token: 'tailrace_mistyped' }).attempt('GET /workers');
    expect([status, headers.get('www-authenticate')]).toEqual([401, 'Bearer']);
  });

  test('with bad input is told the cause, which never repeats a value', async () => {
    const admin = await Caller.as('admin');
    const post = (body, headers?) => admin.send('/api/v1/users', { method: 'POST', body, ...(headers && { headers }) });
    const cases = [
      [post('{"password":"hunter2"'), 400, /not valid JSON/],
      [post(Buffer.from('{"name":"caf\xe9"}', 'latin1')), 400, /UTF-8/],
      [post('["hunter2"]'), 400, /not a JSON object/],
      [post('name=x', { 'x-tailrace-console': '1' }), 415, /not marked as JSON/],
      [post('{"name":"x","role":"dba","password":"hunter2"}'), 400, /^password: .* at least 12/],
      [post('{"name":"x","pasword":"hunter2"}'), 400, /no input "pasword". The inputs are: name, role, password/],
      [post('{"name":"a\\u0000b"}'), 400, /NUL/],
      [post(`{"name":${'['.repeat(100_000)}${']'.repeat(100_000)}}`), 400, /nested/],
      [post(' '.repeat(MAX_BODY_BYTES + 1)), 413, /larger than/],
      [new Caller().attempt('POST /first-admin', { code: 'x'.repeat(20_000) }), 413, /16 kB/],
      [admin.send('/api/v1/users?page=two'), 400, /^page: /],
      [admin.send('/api/v1/users?page=1&page=2'), 400, /^page: /],
      [admin.send('/api/v1/audit?before=99999999999'), 400, /^before: /],
      [admin.send('/api/v1/registrations/%zz'), 400, /stray %/],
    ] as const;
    for (const [sent, status, message] of cases) {
      const answer = await sent;
      expect([answer.status, answer.error.message]).toEqual([status, expect.stringMatching(message)]);
      expect(answer.text).not.toContain('hunter2');
    }
    expect((await post('\uFEFF{"name":"x","role":"dba","password":"long enough at last"}')).status).toBe(200);
  });

  test('that meets an unexpected fault is not told its text', async () => {
    const viewer = await Caller.as('viewer');
    const printed = vi.spyOn(console, 'error').mockImplementation(() => undefined);
    await (await metadata()).$executeRawUnsafe('DROP TABLE "Worker"');
    const { status, text } = await viewer.attempt('GET /workers');
    expect([status, text]).toEqual([500, expect.not.stringContaining('Worker')]);
    expect(printed).toHaveBeenCalledWith(expect.stringContaining('Worker'));
    printed.mockRestore();
  });
});

test('lines of JSON end with the error that cut them short', async () => {
  async function* batches() {
    yield [{ id: 2n ** 63n }];
    throw new TailraceError('gap', 'A file is gone.');
  }
  expect(await jsonLines('x', batches()).text()).toBe(
    '{"id":"9223372036854775808"}\n{"error":{"code":"gap","message":"A file is gone."}}\n',
  );
});

describe('the list of operations', () => {
  test('has each route once, and an input for each part of its path', () => {
    const shapes = routes.map(({ method, path }) => `${method} ${path.replace(/\{\w+\}/g, '{}')}`);
    expect(shapes.filter((shape, at) => shapes.indexOf(shape) !== at)).toEqual([]);
    for (const key of Object.values(sections).flatMap(Object.keys))
      expect(key).toMatch(/^(GET|POST|PUT|PATCH|DELETE) \/\S+$/);
    for (const route of routes) {
      expect(inputSchemaOf(route).required ?? [], route.path).toEqual(expect.arrayContaining(route.parameters));
    }
  });

  test('is all in the OpenAPI document, with unique ids and no dangling reference', async () => {
    const document = await (await Caller.as('viewer')).call('GET /openapi.json');
    const ids = routes.map(({ method, path }) => document.paths[path][method.toLowerCase()].operationId);
    expect(new Set(ids).size).toBe(routes.length);
    expect(new Set(JSON.stringify(document).match(/"\$ref":"[^"]*"/g))).toEqual(
      new Set(['"$ref":"#/components/responses/Error"']),
    );
    expect(document.paths['/users/{name}'].patch).toMatchObject({
      'x-least-role': 'admin',
      parameters: [{ name: 'name', in: 'path', required: true }],
      requestBody: { content: { 'application/json': { schema: { properties: { role: { enum: [...roles] } } } } } },
    });
  });

  // Pages call these functions without passing through the API's own check.
  test('calls only functions that refuse a lesser role by themselves', async () => {
    const sampleOf = (schema) => {
      if (schema.default !== undefined || schema.enum || schema.const)
        return schema.default ?? schema.enum?.[0] ?? schema.const;
      if (schema.anyOf ?? schema.oneOf) return sampleOf((schema.anyOf ?? schema.oneOf)[0]);
      const keys = (schema.required ?? []).map((key) => [key, sampleOf(schema.properties[key])]);
      return { object: Object.fromEntries(keys), array: [], string: 'sample', boolean: false }[schema.type] ?? 1;
    };
    const unguarded = [];
    for (const route of routes) {
      const least = route.role;
      const role = least !== 'anyone' && roles.findLast((lesser) => !hasRole({ role: lesser }, least));
      if (!role) continue;
      const sample = sampleOf(inputSchemaOf(route));
      const input = route.input.safeParse(sample).data ?? sample;
      const run = async () => route.run({ name: role, role }, input, { signal: AbortSignal.abort() });
      const code = await run().catch((error) => error.code);
      if (code !== 'forbidden') unguarded.push(`${route.method} ${route.path}`);
    }
    expect(unguarded).toEqual([]);
  });
});
