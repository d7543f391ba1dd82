import { isUtf8 } from 'node:buffer';
import { type CodePage, NO_CHARACTER } from './code-page';
import type { FieldWriter } from './numbers';

const SPACE = 0x20;

/** Makes the writers of a code page's text fields. Low-values read as blanks, and trailing blanks are dropped. */
export function textWriters({ family, characters }: CodePage): (size: number, redefined: boolean) => FieldWriter {
  const codes = Uint16Array.from(characters, (character) => character.charCodeAt(0) || SPACE);
  const noCharacter = NO_CHARACTER.charCodeAt(0);
  const blanks = Uint8Array.from(codes, (code) => Number(code === SPACE));
  const blanksAndControls = Uint8Array.from(characters, (character) => Number(/[ \p{Cc}]/u.test(character)));

  return (size, redefined) => {
    // Where the bytes may be those of a number, control characters are not text either.
    const padding = redefined ? blanksAndControls : blanks;
    return (out, bytes, start) => {
      let end = start + size;
      while (end > start && padding[bytes[end - 1]!]) end--;
      const target = out.reserve(3 * (end - start));
      let to = out.length;
      let checked = false;
      for (let at = start; at < end; at++) {
        const code = codes[bytes[at]!]!;
        if (code < 0x80) target[to++] = code;
        else if (code === noCharacter) {
          checked ||= family === 'utf8' && isUtf8(bytes.subarray(at, end));
          if (!checked) return false;
          target[to++] = bytes[at]!;
        } else {
          if (code >= 0x800) target[to++] = 0xe0 | (code >> 12);
          target[to++] = code >= 0x800 ? 0x80 | ((code >> 6) & 0x3f) : 0xc0 | (code >> 6);
          target[to++] = 0x80 | (code & 0x3f);
        }
      }
      out.length = to;
      return true;
    };
  };
}

/** UTF-16, big-endian. */
export function nationalWriter(size: number): FieldWriter {
  return (out, bytes, start) => {
    let end = start + size;
    while (end > start && bytes[end - 2] === 0 && (bytes[end - 1] === SPACE || bytes[end - 1] === 0)) end -= 2;
    const text = Buffer.from(bytes.subarray(start, end)).swap16().toString('utf16le');
    out.text(text.replaceAll('\0', ' '));
    return !/\p{Cs}/u.test(text);
  };
}

export function bytesWriter(size: number): FieldWriter {
  return (out, bytes, start) => out.text(`\\x${bytes.toString('hex', start, start + size)}`) > 0;
}
