/** The magic number, then: independent blocks of at most 64 KB, with no checksums but this header's own. */
const FRAME_HEADER = Buffer.from('04224d18604082', 'hex');
const BLOCK_BYTES = 64 << 10;
const STORED = 0x8000_0000;
const SIZE_BYTES = 4;

function sizeField(size: number): Buffer {
  const field = Buffer.allocUnsafe(SIZE_BYTES);
  field.writeUInt32LE(size);
  return field;
}

/**
 * The pieces of an LZ4 frame, in blocks of the size that Kafka's own producer uses. The library's frames have blocks of
 * 4 MB, for which it and the broker each set aside that much for every batch.
 */
export async function lz4Frame(bytes: Buffer): Promise<Buffer[]> {
  const { compress } = await import('lz4-napi');
  const blocks = Array.from({ length: Math.ceil(bytes.length / BLOCK_BYTES) }, async (_, at) => {
    const block = bytes.subarray(at * BLOCK_BYTES, (at + 1) * BLOCK_BYTES);
    // The library puts the original size first.
    const packed = (await compress(block)).subarray(SIZE_BYTES);
    return packed.length < block.length
      ? [sizeField(packed.length), packed]
      : [sizeField(STORED + block.length), Buffer.from(block)];
  });
  return [FRAME_HEADER, ...(await Promise.all(blocks)).flat(), sizeField(0)];
}
