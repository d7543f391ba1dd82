import iconv from 'iconv-lite';
import mysql from 'mysql2';
import { ByteWriter } from '@/server/changes/byte-writer';
import { TailraceError } from '@/server/errors';
import { Inexact } from '@/server/sources/mysql/faults';
import { CORRECTIONS } from './charset-corrections';
import { writeAsItIs } from './strings';
import type { ValueWriter } from './writer';

export interface Charset {
  name: string;
  /** The most bytes that a character takes. */
  maxBytes: number;
  /** Writes UTF-8. */
  write: ValueWriter;
}

/** How many bytes the character at `at` takes. */
type Width = (bytes: Buffer, at: number) => number;

const doubleByte: Width = (bytes, at) => (bytes[at]! < 0x80 ? 1 : 2);
const shiftJis: Width = (bytes, at) => (bytes[at]! < 0x80 || (bytes[at]! >= 0xa0 && bytes[at]! < 0xe0) ? 1 : 2);
const eucJp: Width = (bytes, at) => (bytes[at] === 0x8f ? 3 : doubleByte(bytes, at));
const gb18030: Width = (bytes, at) => (bytes[at]! >= 0x80 && bytes[at + 1]! < 0x40 ? 4 : doubleByte(bytes, at));

const MULTI_BYTE: Record<string, [maxBytes: number, width: Width]> = {
  big5: [2, doubleByte],
  euckr: [2, doubleByte],
  gb2312: [2, doubleByte],
  gbk: [2, doubleByte],
  sjis: [2, shiftJis],
  cp932: [2, shiftJis],
  ujis: [3, eucJp],
  eucjpms: [3, eucJp],
  gb18030: [4, gb18030],
};

/** The library's nearest encoding, where it has another name. */
const NEAREST_ENCODINGS: Record<string, string> = {
  dec8: 'latin1',
  eucjpms: 'eucjp',
  geostd8: 'georgianps',
  hp8: 'hproman8',
  keybcs2: 'cp437',
  latin1: 'cp1252',
  latin7: 'iso885913',
  macce: 'maccenteuro',
  swe7: 'ascii',
  ujis: 'eucjp',
};

const WIDE: Record<string, [maxBytes: number, encoding: string]> = {
  ucs2: [2, 'utf16be'],
  utf16: [4, 'utf16be'],
  utf16le: [4, 'utf16le'],
  utf32: [4, 'utf32be'],
};

function unmapped(charset: string, bytes: Buffer): Inexact {
  return new Inexact(`its ${charset} bytes ${bytes.toString('hex', 0, 8)} are no Unicode character`);
}

function wideWriter(name: string, encoding: string): ValueWriter {
  return (out, bytes, start, end) => {
    const text = iconv.decode(bytes.subarray(start, end), encoding, { stripBOM: false });
    if (/\p{Cs}/u.test(text)) throw new Inexact(`its ${name} text has half a surrogate pair`);
    out.text(text);
  };
}

/** Looks each character up once, in the corrections or else in the library. */
function tableWriter(name: string, width: Width | undefined): ValueWriter {
  const known = new Map<number, Buffer>();
  for (const run of CORRECTIONS[name]?.trim().split(/\s+/) ?? []) {
    const [code = 0, codePoint = 0, count = 1] = run.split(':').map((part) => parseInt(part, 16));
    for (let at = 0; at < count; at++) known.set(code + at, Buffer.from(String.fromCodePoint(codePoint + at)));
  }
  const keepsAscii = [...known.keys()].every((code) => code >= 0x80);
  const learn = (code: number, character: Buffer) => {
    const text = iconv.decode(character, NEAREST_ENCODINGS[name] ?? name, { stripBOM: false });
    if (text === '' || text.includes('\ufffd')) throw unmapped(name, character);
    known.set(code, Buffer.from(text));
    return known.get(code)!;
  };
  return (out, bytes, start, end) => {
    const target = out.reserve(3 * (end - start));
    let to = out.length;
    for (let from = start; from < end;) {
      if (keepsAscii && bytes[from]! < 0x80) {
        target[to++] = bytes[from++]!;
        continue;
      }
      const first = from;
      let code = 0;
      for (const last = Math.min(end, from + (width?.(bytes, from) ?? 1)); from < last;)
        code = code * 256 + bytes[from++]!;
      const utf8 = known.get(code) ?? learn(code, bytes.subarray(first, from));
      for (let at = 0; at < utf8.length; at++) target[to++] = utf8[at]!;
    }
    out.length = to;
  };
}

function createCharset(name: string): Charset {
  if (name === 'binary') return { name, maxBytes: 1, write: writeAsItIs };
  if (name.startsWith('utf8')) return { name, maxBytes: name === 'utf8mb4' ? 4 : 3, write: writeAsItIs };
  if (WIDE[name]) return { name, maxBytes: WIDE[name][0], write: wideWriter(name, WIDE[name][1]) };
  if (!iconv.encodingExists(NEAREST_ENCODINGS[name] ?? name)) throw unknown(`character set ${name}`);
  const [maxBytes = 1, width] = MULTI_BYTE[name] ?? [];
  return { name, maxBytes, write: tableWriter(name, width) };
}

function unknown(what: string): TailraceError {
  return new TailraceError('unsupported', `This release does not know the ${what}.`, 'Upgrade Tailrace.');
}

const charsets = new Map<string, Charset>();

export function charsetNamed(name: string): Charset {
  if (!charsets.has(name)) charsets.set(name, createCharset(name));
  return charsets.get(name)!;
}

const DRIVER_COLLATIONS = new Map(
  Object.entries(mysql.Charsets).map(([name, id]) => [
    id,
    name
      .split('_')[0]!
      .toLowerCase()
      .replace(/^utf8$/, 'utf8mb3'),
  ]),
);
/** MariaDB numbers its own Unicode collations in blocks, in this order. */
const UNICODE_BLOCKS = ['utf8mb3', 'utf8mb4', 'ucs2', 'utf16', 'utf32'];
const NO_PAD = 1024;

function charsetNameOf(collation: number): string | undefined {
  if (collation >= 2048) return UNICODE_BLOCKS[(collation - 2048) >> 8];
  if (collation >= NO_PAD) return charsetNameOf(collation - NO_PAD);
  if (collation >= 576) return collation >= 736 ? 'utf32' : UNICODE_BLOCKS[(collation - 576) >> 5];
  return DRIVER_COLLATIONS.get(collation) ?? (collation > 255 ? 'utf8mb4' : undefined);
}

export function charsetOf(collation: number): Charset {
  const name = charsetNameOf(collation);
  if (!name) throw unknown(`collation number ${collation}`);
  return charsetNamed(name);
}

export function toUtf8({ write }: Charset, bytes: Buffer): Buffer {
  const out = new ByteWriter(3 * bytes.length);
  write(out, bytes, 0, bytes.length);
  return out.take();
}

/** For SQL text, in which only names matter and strings may hold any bytes. */
export function decodeRoughly({ name }: Charset, bytes: Buffer): string {
  return name === 'binary' || name.startsWith('utf8')
    ? bytes.toString()
    : iconv.decode(bytes, NEAREST_ENCODINGS[name] ?? name);
}
