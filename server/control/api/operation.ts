import * as z from 'zod';
import type { Actor, Role } from '@/server/control/actor';

export const METHODS = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'] as const;
export type Method = (typeof METHODS)[number];

/** The least role that may call an operation. `anyone` needs no login. */
export type Access = Role | 'anyone';

export interface Call {
  /** Aborts when the caller hangs up. */
  signal: AbortSignal;
}

export interface Operation<Input extends z.ZodType = z.ZodType, Output = unknown> {
  summary: string;
  role: Access;
  input: Input;
  /** The media type of the `Response` that `run` returns, if it returns one. */
  produces?: string;
  run(actor: Actor | null, input: z.output<Input>, call: Call): Promise<Output> | Output;
}

/**
 * One thing that the API does. It is listed under its route, such as `POST /workers/{name}/stop`.
 *
 * Each key of `input` comes from the path if the route names it, else from the query for GET and DELETE, else from the
 * JSON body. What `run` returns is sent as JSON, but `undefined` gives 204, `null` 404, and a `Response` goes as it is.
 */
export function operation<
  Least extends Access,
  Output,
  Shape extends z.ZodRawShape = Record<never, never>,
>(definition: {
  summary: string;
  role: Least;
  input?: Shape;
  produces?: string;
  run(
    actor: Least extends 'anyone' ? null : Actor,
    input: z.output<z.ZodObject<Shape>>,
    call: Call,
  ): Promise<Output> | Output;
}): Operation<z.ZodObject<Shape>, Output> {
  return { ...definition, input: z.strictObject(definition.input ?? ({} as Shape)) };
}

/** Short text, such as a name to look up or words to search for. */
export const text = z.string().max(1000);

/** A number that an Int column can hold. */
export const whole = z.int32().nonnegative();

/** The input of a list that answers with a `Page`. */
export const paging = { page: whole.min(1).optional().describe('The page to show, from 1') };

/** The input of a list that answers with a `Slice`. */
export const cursor = {
  before: whole.optional().describe('The value under `older` in an earlier answer'),
  after: whole.optional().describe('The value under `newer` in an earlier answer'),
};
