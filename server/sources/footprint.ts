import type { Unlogged } from '@/server/changes/notice';
import type { TableShape } from '@/server/changes/table';

export interface FootprintRequest {
  /** Today's, from `describe`. */
  shape: TableShape;
  /** From the last look, if there was one. */
  marks?: object;
}

/** The traces in a catalogue by which a source tells that rows have changed with nothing in its log. */
export interface Footprint {
  /** Plain data that only the source reads. It stays equal for as long as there is nothing to tell. */
  marks: object;
  /** Since the request's marks. */
  unlogged: Unlogged[];
}
