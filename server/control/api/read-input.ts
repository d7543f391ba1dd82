import type * as z from 'zod';
import { badRequest, Refusal } from './refusal';
import { inputSchemaOf, type JsonSchema, type Route } from './routes';

/** Room for the largest config, once JSON has escaped it. */
export const MAX_BODY_BYTES = 8 << 20;
export const MAX_ANONYMOUS_BODY_BYTES = 16 << 10;
const MAX_DEPTH = 32;
const SHOWN_ISSUES = 10;

/** An operation's checked input. No error repeats a value, which may be a password. */
export async function readInput(request: Request, route: Route, pathValues: [string, string][]): Promise<unknown> {
  const { properties = {} } = inputSchemaOf(route);
  const typed = (key: string, texts: string[]) => [key, fromTexts(texts, properties[key] as JsonSchema)] as const;
  const query = new URL(request.url).searchParams;
  if (route.hasBody && query.size > 0) {
    throw badRequest(400, `${route.method} takes no query string.`, 'Send its input as a JSON body.');
  }
  const given = {
    ...(route.hasBody && (await readBody(request, route))),
    ...Object.fromEntries([...new Set(query.keys())].map((key) => typed(key, query.getAll(key)))),
    ...Object.fromEntries(pathValues.map(([key, value]) => typed(key, [decodeSegment(value)]))),
  };
  refuseUnstorable(given, 0);
  const result = await route.input.safeParseAsync(given, { error: describeIssue });
  if (result.success) return result.data;

  const issues = result.error.issues.slice(0, SHOWN_ISSUES).map(({ path, message }) => [path.join('.'), message]);
  throw new Refusal(400, {
    code: 'bad-request',
    message: issues.map(([path, message]) => `${path ? `${path}: ` : ''}${message}.`).join('\n'),
    fields: Object.fromEntries(issues) as Record<string, string>,
  });
}

function describeIssue(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'invalid_type' && issue.input === undefined) return 'It is missing';
  if (issue.code !== 'unrecognized_keys') return undefined;
  const known = Object.keys((issue.inst as z.ZodObject).shape);
  return `There is no input ${JSON.stringify(issue.keys[0]!.slice(0, 40))}. The inputs are: ${known.join(', ') || 'none'}`;
}

/** A path or a query holds only text. What does not convert is left for the schema to refuse. */
function fromTexts(texts: string[], schema: JsonSchema | undefined): unknown {
  if (schema?.type === 'array') return texts.map((item) => fromTexts([item], schema.items as JsonSchema));
  if (texts.length > 1) return texts;
  const text = texts[0]!;
  if ((schema?.type === 'integer' || schema?.type === 'number') && /^-?\d+(\.\d+)?$/.test(text)) return Number(text);
  if (schema?.type === 'boolean' && /^(true|false)$/.test(text)) return text === 'true';
  return text;
}

function decodeSegment(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    throw badRequest(400, 'The path has a stray % sign.', 'Write a literal % as %25.');
  }
}

async function readBody(request: Request, { role }: Route): Promise<object> {
  const bytes = await readBytes(request, role === 'anyone' ? MAX_ANONYMOUS_BODY_BYTES : MAX_BODY_BYTES);
  if (bytes.length === 0) return {};
  if (!/^application\/json\s*(;|$)/i.test(request.headers.get('content-type') ?? '')) {
    throw badRequest(415, 'The body is not marked as JSON.', 'Send the header Content-Type: application/json.');
  }
  let body: unknown;
  try {
    body = JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  } catch {
    throw badRequest(400, 'The body is not valid JSON in UTF-8.');
  }
  if (body && typeof body === 'object' && !Array.isArray(body)) return body;
  throw badRequest(400, 'The body is not a JSON object.');
}

async function readBytes({ body, headers }: Request, limit: number): Promise<Buffer> {
  const tooLarge = () => badRequest(413, `The body is larger than ${limit >> 10} kB.`, 'Send it in several parts.');
  if (Number(headers.get('content-length')) > limit) throw tooLarge();
  const chunks: Uint8Array[] = [];
  let length = 0;
  for (const reader = body?.getReader(); reader;) {
    const { value } = await reader.read();
    if (!value) break;
    if ((length += value.length) > limit) throw tooLarge();
    chunks.push(value);
  }
  return Buffer.concat(chunks);
}

/** PostgreSQL refuses a NUL even in a comparison, and deep nesting would overflow the stack of whatever walks it. */
function refuseUnstorable(value: unknown, depth: number): void {
  if (typeof value === 'string' && value.includes('\0')) throw badRequest(400, 'The input holds a NUL character.');
  if (!value || typeof value !== 'object') return;
  if (depth > MAX_DEPTH) throw badRequest(400, `The input is nested more than ${MAX_DEPTH} levels deep.`);
  for (const [key, item] of Object.entries(value)) {
    refuseUnstorable(key, depth);
    refuseUnstorable(item, depth + 1);
  }
}
