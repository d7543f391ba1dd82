import * as z from 'zod';
import { moment } from './common';

const hex = z
  .string()
  .trim()
  .toUpperCase()
  .regex(/^([\dA-F]{2})+$/, 'A token is pairs of hex digits');
export const restartTokens = z.strictObject({ sequence: hex, restart: hex });

/** Where tokens can be moved. Delivery goes on with the first change at or after it. */
export const place = z.union([
  z.strictObject({ time: moment }),
  z.strictObject({ uow: z.string().trim().min(1).max(200) }),
  z.strictObject({ history: z.int32().positive().describe('The id of an entry in the token history') }),
  z.strictObject({ logFile: z.int32().positive() }),
  z.strictObject({ current: z.literal(true) }),
  z.strictObject({ oldest: z.literal(true) }),
]);
export type Place = z.output<typeof place>;

export const moveRequest = z.union([
  z.strictObject({ to: place, tables: z.array(z.string().max(600)).default([]).describe('Without any, all tables') }),
  z.strictObject({
    file: z.string().describe('A restart token file'),
    start: z.enum(['cold', 'warm']).default('warm'),
  }),
]);
export type MoveRequest = z.output<typeof moveRequest>;
