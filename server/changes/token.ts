/**
 * A place in a source's commit order, as uppercase hex of a fixed width per source, so that strings sort as places do.
 * It is inclusive: "at P" means that every UOW that committed at or before P is covered.
 */
export type Position = string;

export interface Checkpoint {
  position: Position;
  /** The restart token: what the source needs to stream the UOWs after `position`, as hex that only it reads. */
  restart: string;
}

/** A position, then a change's index among its own table's changes in that UOW. Sorts as a string. */
export type SequenceToken = string;

/** What was delivered of a table, and where to read from. */
export interface RestartTokens {
  sequence: SequenceToken;
  restart: string;
}

const INDEX_DIGITS = 8;
export const LAST_INDEX = 0xffff_ffff;

export function sequenceToken(position: Position, index: number): SequenceToken {
  return position + index.toString(16).toUpperCase().padStart(INDEX_DIGITS, '0');
}

/** The token that covers every change at or before `position`. */
export function tokenThrough(position: Position): SequenceToken {
  return sequenceToken(position, LAST_INDEX);
}

export function splitToken(token: SequenceToken): { position: Position; index: number } {
  return { position: token.slice(0, -INDEX_DIGITS), index: parseInt(token.slice(-INDEX_DIGITS), 16) };
}

/** The place from which a reader finds every change after `sequence`, which may lie inside a UOW. */
export function checkpointFor({ sequence, restart }: RestartTokens): Checkpoint {
  const { position, index } = splitToken(sequence);
  if (index === LAST_INDEX) return { position, restart };
  return {
    position: (BigInt(`0x${position}`) - 1n).toString(16).toUpperCase().padStart(position.length, '0'),
    restart,
  };
}

export function tokensAt({ position, restart }: Checkpoint): RestartTokens {
  return { sequence: tokenThrough(position), restart };
}

export function toHex(bytes: Buffer, start = 0, end = bytes.length): string {
  return bytes.toString('hex', start, end).toUpperCase();
}
