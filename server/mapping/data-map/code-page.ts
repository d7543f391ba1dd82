import iconv from 'iconv-lite';
import { TailraceError } from '@/server/errors';
import { CCSIDS, ebcdicCharacters } from './ebcdic';

export const NO_CHARACTER = '\ufffd';

export interface CodePage {
  name: string;
  family: 'ebcdic' | 'ascii' | 'utf8';
  /** The character of each of the 256 bytes. UTF-8 has only ASCII here. */
  characters: string;
  blank: number;
  /** The byte of the digit 0. The other digits follow it. */
  zero: number;
}

const EVERY_BYTE = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
const ASCII = EVERY_BYTE.toString('latin1', 0, 128);

/** Takes the names that people use: cp037, IBM-1047, CCSID 500, ascii, latin1, windows-1252, UTF-8. */
export function codePageNamed(name: string): CodePage {
  const plain = name.toLowerCase().replace(/[\s_-]/g, '');
  const ccsid = plain === 'ebcdic' ? 37 : Number(/^(?:cp|ibm|ccsid|ebcdic)?(\d+)$/.exec(plain)?.[1]);
  const ebcdic = ebcdicCharacters(ccsid);
  if (ebcdic) return { name, family: 'ebcdic', characters: ebcdic, blank: 0x40, zero: 0xf0 };

  const ascii = {
    name,
    family: 'ascii',
    characters: ASCII.padEnd(256, NO_CHARACTER),
    blank: 0x20,
    zero: 0x30,
  } as const;
  if (plain === 'utf8' || ccsid === 1208) return { ...ascii, family: 'utf8' };
  if (plain === 'ascii' || plain === 'usascii') return ascii;
  // The library follows the web in reading Latin-1 as Windows-1252, which would change packed bytes in a text column.
  if (plain === 'latin1' || plain === 'iso88591' || ccsid === 819)
    return { ...ascii, characters: EVERY_BYTE.toString('latin1') };
  const characters = singleByteCharacters(plain);
  if (characters) return { ...ascii, characters };
  throw new TailraceError(
    'bad-config',
    `${name} is not an encoding that a data map can read.`,
    `Use ascii, utf8, a single-byte encoding such as latin1 or cp1252, or one of these EBCDIC code pages: ${CCSIDS.map((id) => `cp${String(id).padStart(3, '0')}`).join(', ')}.`,
  );
}

function singleByteCharacters(name: string): string | undefined {
  if (!iconv.encodingExists(name)) return undefined;
  const characters = iconv.decode(EVERY_BYTE, name);
  const oneByOne = Array.from(EVERY_BYTE, (byte) => iconv.decode(Buffer.of(byte), name)).join('');
  return characters.length === 256 && characters === oneByOne && characters.startsWith(ASCII) ? characters : undefined;
}
