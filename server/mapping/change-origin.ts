import { RECORD_HEADER_BYTES } from '@/server/changes/block';
import type { Uow } from '@/server/changes/block-cursor';
import { ByteWriter, readUint32, writeUint32 } from '@/server/changes/byte-writer';

const HEX_DIGITS = Buffer.from('0123456789ABCDEF');
const INDEX_BYTES = 4;
const TIMESTAMP_DIGITS = 24;
const SECOND_DIGITS = 14;
const ZERO = 0x30;
let lastSerial = 0;

/** A few bytes that are written anew now and then, and copied often. */
export class Span extends ByteWriter {
  #view = this.bytes.subarray(0, 0);
  #viewed = this.bytes;

  /** Exactly the bytes written. It is the same object for as long as their length is. */
  get view(): Buffer {
    if (this.#view.length !== this.length || this.#viewed !== this.bytes) {
      this.#view = (this.#viewed = this.bytes).subarray(0, this.length);
    }
    return this.#view;
  }
}

function setBytes(target: ByteWriter, bytes: Uint8Array, start = 0, end = bytes.length): void {
  target.length = 0;
  target.copy(bytes, start, end);
}

/** Writes the hex of `source` from `start` on, to the matching place in `text`. */
function spellHex(text: ByteWriter, { bytes, length }: ByteWriter, start: number): void {
  text.length = 2 * start;
  const digits = text.reserve(2 * (length - start));
  for (let at = start; at < length; at++) {
    digits[2 * at] = HEX_DIGITS[bytes[at]! >> 4]!;
    digits[2 * at + 1] = HEX_DIGITS[bytes[at]! & 15]!;
  }
  text.length = 2 * length;
}

/** Where the current change comes from: its UOW and its tokens, as bytes that are ready to copy. */
export class ChangeOrigin {
  readonly sequence = new Span(64);
  readonly sequenceHex = new Span(128);
  /** The restart token that reads this UOW again. */
  readonly restart = new Span(64);
  readonly restartHex = new Span(128);
  /** The commit time in UTC: YYYYMMDDhhmmss and ten digits of fraction. */
  readonly timestamp = new Span(TIMESTAMP_DIGITS);
  /** Both are empty if unknown. */
  readonly uowId = new Span(64);
  readonly user = new Span(64);
  timeUs = 0;
  /** The change's index among its table's changes in the UOW. */
  index = 0;
  /** Differs from one UOW to the next, for whoever caches something per UOW. */
  serial = 0;
  #positionBytes = 0;
  #second = NaN;

  get position(): string {
    return this.sequenceHex.bytes.toString('latin1', 0, 2 * this.#positionBytes);
  }

  /** Takes up the Begin record at `offset`. */
  begin(bytes: Buffer, offset: number): void {
    const time = offset + RECORD_HEADER_BYTES;
    const position = time + 9;
    const restart = position + bytes[time + 8]! + 4;
    const id = restart + readUint32(bytes, restart - 4) + 2;
    const user = id + bytes.readUInt16BE(id - 2) + 2;
    setBytes(this.sequence, bytes, position, restart - 4);
    setBytes(this.restart, bytes, restart, id - 2);
    setBytes(this.uowId, bytes, id, user - 2);
    setBytes(this.user, bytes, user, user + bytes.readUInt16BE(user - 2));
    this.#start(bytes.readInt32BE(time) * 2 ** 32 + readUint32(bytes, time + 4));
  }

  /** The same from a decoded UOW, or from the one that stands for a load. */
  beginDecoded({ position, restart, id, user, commitTimeUs }: Uow): void {
    setBytes(this.sequence, Buffer.from(position, 'hex'));
    setBytes(this.restart, Buffer.from(restart, 'hex'));
    setBytes(this.uowId, Buffer.from(id));
    setBytes(this.user, Buffer.from(user));
    this.#start(Number(commitTimeUs));
  }

  /**
   * Moves to the change with this index. Where one change gives several messages, each later one has a `part`, which
   * follows the token as one more byte, so that tokens still ascend strictly.
   */
  moveTo(index: number, part = 0): void {
    const { sequence } = this;
    this.index = index;
    sequence.length = this.#positionBytes;
    const bytes = sequence.reserve(INDEX_BYTES + 1);
    writeUint32(bytes, sequence.length, index);
    sequence.length += INDEX_BYTES;
    if (part > 0) bytes[sequence.length++] = part;
    spellHex(this.sequenceHex, sequence, this.#positionBytes);
  }

  #start(timeUs: number): void {
    this.serial = ++lastSerial;
    this.timeUs = timeUs;
    this.#positionBytes = this.sequence.length;
    spellHex(this.sequenceHex, this.sequence, 0);
    spellHex(this.restartHex, this.restart, 0);
    const { bytes } = this.timestamp;
    const second = Math.floor(timeUs / 1e6);
    if (second !== this.#second) {
      this.#second = second;
      bytes.fill(ZERO).write(new Date(second * 1000).toISOString().replace(/\D/g, ''), 'latin1');
      this.timestamp.length = TIMESTAMP_DIGITS;
    }
    for (let at = SECOND_DIGITS + 5, left = (timeUs - second * 1e6) | 0; at >= SECOND_DIGITS; at--) {
      bytes[at] = ZERO + (left % 10);
      left = (left / 10) | 0;
    }
  }
}
