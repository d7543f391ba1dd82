import { z } from 'zod';
import { list } from './common';

export const DEFAULT_MAP = 'default';

/** The columns of a registration that an extraction sees. */
export const extractionMap = z.strictObject({
  drop: list(z.string().min(1)).default([]),
});
export type ExtractionMapConfig = z.output<typeof extractionMap>;

/** A map as stored for one registration, with its columns spelt as the source does. */
export interface MapConfig extends ExtractionMapConfig {
  /** The dropped columns' ids, so that a rename cannot bring one back. */
  dropIds: number[];
}
