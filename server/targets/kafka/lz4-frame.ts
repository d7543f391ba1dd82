import { ByteWriter } from '@/server/changes/byte-writer';

/** The magic number, then: independent blocks of at most 64 KB, with no checksums but this header's own. */
const FRAME_HEADER = Buffer.from('04224d18604082', 'hex');
const BLOCK_BYTES = 64 << 10;
const STORED = 0x8000_0000;
const SIZE_BYTES = 4;

const frame = new ByteWriter();

/**
 * An LZ4 frame in blocks of the size that Kafka's own producer uses. The library's frames have blocks of 4 MB, for which
 * it and the broker each set aside that much for every batch. The result holds until the next call.
 */
export function lz4Frame(bytes: Buffer, compressBlock: (block: Buffer) => Buffer): Buffer {
  const writeSize = (size: number) => (frame.length = frame.reserve(SIZE_BYTES).writeUInt32LE(size, frame.length));
  frame.discard(frame.length);
  frame.copy(FRAME_HEADER);
  for (let at = 0; at < bytes.length; at += BLOCK_BYTES) {
    const block = bytes.subarray(at, at + BLOCK_BYTES);
    // The library puts the original size first.
    const packed = compressBlock(block).subarray(SIZE_BYTES);
    const shrank = packed.length < block.length;
    writeSize(shrank ? packed.length : STORED + block.length);
    frame.copy(shrank ? packed : block);
  }
  writeSize(0);
  return frame.bytes.subarray(0, frame.length);
}
