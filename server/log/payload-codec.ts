import { createHash, hkdfSync } from 'node:crypto';
import { TailraceError } from '@/server/errors';
import { decrypt, encrypt, NONCE_BYTES } from './encryption';
import type { LogFiles } from './files';
import { damaged, type FileHeader } from './format';

/** Turns one file's blocks into frame payloads and back. */
export interface PayloadCodec {
  encode(block: Buffer, ordinal: number, boundary: number): Buffer[];
  decode(payload: Buffer, ordinal: number, boundary: number): Buffer;
}

export async function payloadCodec(folder: LogFiles, header: FileHeader): Promise<PayloadCodec> {
  const path = folder.pathOf(header.number);
  const key = fileKey(folder, header, path);
  const lz4 = header.compression && (await import('lz4-napi'));
  return {
    encode(block, ordinal, boundary) {
      const packed = lz4 ? lz4.compressSync(block) : block;
      return key ? encrypt(key, nonceOf(ordinal, boundary), packed) : [packed];
    },
    decode(payload, ordinal, boundary) {
      const packed = key ? decrypt(key, nonceOf(ordinal, boundary), payload) : payload;
      if (!packed) throw damaged(path, 'it was altered, or encrypted with another key');
      return lz4 ? lz4.uncompressSync(packed) : packed;
    },
  };
}

/** The whole header goes into the key, so that no frame can be read under an altered one. */
function fileKey({ key }: LogFiles, header: FileHeader, path: string): Buffer | undefined {
  const { encryption } = header;
  if (!encryption) {
    if (key && header.number >= key.firstFile) throw damaged(path, 'it is not encrypted, though its group is');
    return undefined;
  }
  if (!key) {
    const fix = 'Restore the CDCT with its password: `tailrace cdct restore GROUP -f FILE --password-env NAME`.';
    throw new TailraceError('login-refused', `The log file ${path} is encrypted, and its key is missing.`, fix);
  }
  const digest = createHash('sha256').update(JSON.stringify(header)).digest();
  return Buffer.from(hkdfSync('sha256', Buffer.from(key.secret, 'hex'), encryption.salt, digest, encryption.bits / 8));
}

/** A file is written once, from start to end, so an ordinal is never used twice. */
function nonceOf(ordinal: number, boundary: number): Buffer {
  const nonce = Buffer.alloc(NONCE_BYTES);
  nonce.writeUInt32BE(ordinal, 0);
  nonce.writeUInt32BE(boundary, 4);
  return nonce;
}
