import { Malformed } from '@/server/sources/mysql/faults';
import { EventType, HeaderField } from './codes';
import type { EventReader } from './events';
import { type FieldReader, holds, readUint32LE } from './field-reader';
import { formatUuid, type Gtid } from './gtids';

/** What the first event of a transaction says. */
export interface Opening {
  gtid: Gtid | undefined;
  commitTimeUs: bigint;
  /** On MariaDB it stands in for BEGIN, unless a single statement follows. */
  begins: boolean;
}

const STANDALONE = 1;
const LOGICAL_CLOCK_BYTES = 17;
const TaggedField = { Uuid: 1n, Number: 2n, Tag: 3n, CommitTime: 6n };

let lastUuid = { bytes: Buffer.alloc(0), text: '' };

export function readOpening(events: EventReader): Opening {
  const fields = events.fields();
  if (events.type === EventType.TaggedGtid) return readTagged(fields);
  if (events.type === EventType.MariadbGtid) {
    const number = fields.uint64();
    const origin = `${fields.uint(4)}-${readUint32LE(events.bytes, events.start + HeaderField.ServerId)}`;
    return { gtid: { origin, number }, commitTimeUs: headerTimeUs(events), begins: !(fields.uint(1) & STANDALONE) };
  }
  fields.skip(1);
  const uuid = fields.skip(16);
  if (!holds(fields.bytes, uuid, fields.at, lastUuid.bytes)) {
    const bytes = Buffer.from(fields.bytes.subarray(uuid, fields.at));
    lastUuid = { bytes, text: formatUuid(bytes.toString('hex')) };
  }
  const number = fields.uint64();
  // MySQL 8 added the commit time: 55 bits, and a flag.
  const timed = fields.end - fields.at >= LOGICAL_CLOCK_BYTES + 8;
  if (timed) fields.skip(LOGICAL_CLOCK_BYTES);
  return {
    gtid: events.type === EventType.Gtid ? { origin: lastUuid.text, number } : undefined,
    commitTimeUs: timed ? BigInt(fields.uint(6) + (fields.uint(1) & 0x7f) * 2 ** 48) : headerTimeUs(events),
    begins: false,
  };
}

export function headerTimeUs(events: EventReader): bigint {
  return BigInt(events.timeSeconds * 1_000_000);
}

/** After a version, a size and the last required field come numbered fields, in order. */
function readTagged(fields: FieldReader): Opening {
  for (let header = 0; header < 3; header++) fields.varying();
  let [uuid, tag, number] = ['', '', 0n];
  for (let field; (field = fields.varying()) < TaggedField.CommitTime;) {
    if (field === TaggedField.Uuid) {
      uuid = formatUuid(Buffer.from(Array.from({ length: 16 }, () => Number(fields.varying()))).toString('hex'));
    } else if (field === TaggedField.Tag) tag = fields.text(Number(fields.varying()));
    // The lowest bit is the sign.
    else if (field === TaggedField.Number) number = fields.varying() >> 1n;
    else fields.varying();
  }
  if (!uuid || number === 0n) throw new Malformed('a tagged GTID is incomplete');
  return { gtid: { origin: tag ? `${uuid}:${tag}` : uuid, number }, commitTimeUs: fields.varying(), begins: false };
}
