import * as z from 'zod';
import { list } from './common';
import { dataMap } from './data-map';

export const DEFAULT_MAP = 'default';

/** The columns that PowerExchange generates for every change, in the order of its flat messages. */
export const GENERATED_NAMES = [
  'DTL__CAPXACTION',
  'DTL__CAPXRESTART1',
  'DTL__CAPXRESTART2',
  'DTL__CAPXROWID',
  'DTL__CAPXTIMESTAMP',
  'DTL__CAPXUOW',
  'DTL__CAPXUSER',
] as const;
export type GeneratedName = (typeof GENERATED_NAMES)[number];

const upperCase = (value: unknown) => (typeof value === 'string' ? value.trim().toUpperCase() : value);

/** The columns of a registration that an extraction sees. */
export const extractionMap = z.strictObject({
  drop: list(z.string().min(1)).default([]).describe('Columns that the map leaves out.'),
  include: list(z.preprocess(upperCase, z.enum(GENERATED_NAMES)))
    .default([])
    .describe('Generated columns that tell of each change.'),
  beforeImages: list(z.string().min(1)).default([]).describe('Each gets DTL__BI_<column>: its value before an update.'),
  changeIndicators: list(z.string().min(1))
    .default([])
    .describe('Each gets DTL__CI_<column>: Y if an update changed it, and else N.'),
  dataMaps: list(dataMap).default([]).describe('Each splits a column into the fields of a copybook.'),
});
export type ExtractionMapConfig = z.output<typeof extractionMap>;

/** A map as stored for one registration, with its columns spelt as the source does. */
export interface MapConfig extends ExtractionMapConfig {
  /** The dropped columns' ids, so that a rename cannot bring one back. */
  dropIds: number[];
}

/** The map that gives every column and adds none. */
export const plainMap = (): MapConfig => ({ ...extractionMap.parse({}), dropIds: [] });
