import { TailraceError } from '@/server/errors';

export class BadCopybook extends TailraceError {
  constructor(
    readonly line: number,
    cause: string,
    fix = 'Correct the copybook.',
  ) {
    super('bad-config', `The copybook, line ${line}: ${cause}.`, fix);
  }
}

/** A word of the copybook, short enough for a message. */
export const shown = (word: string) => (word.length > 40 ? `${word.slice(0, 40)}…` : word);

const FIX =
  'Check that the copybook and the encoding are those of the data. With "invalid: null", a bad field becomes NULL.';

/** Bytes that the layout cannot read. The message holds none of them. */
export class BadRecord extends TailraceError {
  constructor(
    /** Undefined for bytes that follow the last field. */
    readonly field: string | undefined,
    /** From 0, within the record. */
    readonly offset: number,
    readonly size: number,
    readonly reason: string,
    record = 'A record',
  ) {
    super('change-refused', `${record}, ${field ? `field ${field}, ` : ''}offset ${offset}: ${reason}.`, FIX);
  }

  /** The same error, naming its record. */
  in(record: string): BadRecord {
    return new BadRecord(this.field, this.offset, this.size, this.reason, record);
  }
}
