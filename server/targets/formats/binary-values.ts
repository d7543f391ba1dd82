import { ByteWriter } from '@/server/changes/byte-writer';
import type { ValueWriter } from './template';

const BASE64 = Buffer.from('ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/');
const PAD = 0x3d;
/** Up to this length, a loop beats the calls into Node's codecs. */
const SHORT_BYTES = 96;
const HEX_PREFIX_BYTES = '\\x'.length;

const nibble = (digit: number) => (digit & 15) + (digit > 0x39 ? 9 : 0);

/** A writer that turns its value into other bytes with `convert`, and gives those to `write`. */
export function converting(convert: ValueWriter, write: ValueWriter): ValueWriter {
  const scratch = new ByteWriter(64);
  return (out, bytes, start, end) => {
    const fits = convert(scratch, bytes, start, end) && write(out, scratch.bytes, 0, scratch.length);
    if (scratch.length > SHORT_BYTES) scratch.discard(scratch.length);
    scratch.length = 0;
    return fits;
  };
}

/** The bytes that a canonical binary value stands for. */
export const decodeBinary: ValueWriter = (out, bytes, start, end) => {
  start += HEX_PREFIX_BYTES;
  const target = out.reserve((end - start) >> 1);
  if (end - start > SHORT_BYTES) out.length += target.write(bytes.toString('latin1', start, end), out.length, 'hex');
  else for (; start < end; start += 2) target[out.length++] = (nibble(bytes[start]!) << 4) | nibble(bytes[start + 1]!);
  return true;
};

export const encodeBase64: ValueWriter = (out, bytes, start, end) => {
  const target = out.reserve(4 * Math.ceil((end - start) / 3));
  if (end - start > SHORT_BYTES) {
    out.length += target.write(bytes.toString('base64', start, end), out.length, 'latin1');
    return true;
  }
  for (; start < end; start += 3) {
    const left = end - start;
    const group = (bytes[start]! << 16) | (left > 1 ? bytes[start + 1]! << 8 : 0) | (left > 2 ? bytes[start + 2]! : 0);
    target[out.length++] = BASE64[group >> 18]!;
    target[out.length++] = BASE64[(group >> 12) & 63]!;
    target[out.length++] = left > 1 ? BASE64[(group >> 6) & 63]! : PAD;
    target[out.length++] = left > 2 ? BASE64[group & 63]! : PAD;
  }
  return true;
};

export const encodeHex: ValueWriter = (out, bytes, start, end) => {
  out.text(bytes.toString('hex', start, end).toUpperCase());
  return true;
};
