import type { CodePage } from './code-page';
import { digits, type FieldWriter, INVALID, NEGATIVE, writeDigits } from './numbers';
import type { NumberPicture } from './picture';

/** What may stand before the first digit. */
const LEADERS = ' *+-$£¥€¤';

/** Reads a number as it is printed, such as `$1,234.50CR`. */
export function editedWriter(picture: NumberPicture, page: CodePage, overpunch: Uint8Array): FieldWriter {
  const inPlace = inPlaceWriter(picture, page, overpunch);
  const { edited = '', point, digits: count, scale } = picture;
  if (!point) return inPlace;
  // Exports also put such a number anywhere in its field. Its printed point leaves no doubt of its value.
  const loose = new RegExp(`^ *([+-]?)(\\d{0,${count - scale}})[${point}](\\d{0,${scale}}) *$`);
  return (out, bytes, start) => {
    if (inPlace(out, bytes, start)) return true;
    const text = Array.from(bytes.subarray(start, start + edited.length), (byte) => page.characters[byte]).join('');
    const [, sign, whole = '', fraction = ''] = loose.exec(text) ?? [];
    if (whole + fraction === '') return false;
    digits.set(Array.from(whole + fraction.padEnd(scale, '0'), Number));
    return writeDigits(out, whole.length + scale, scale, sign === '-');
  };
}

/** Each byte must be one that its symbol can give. */
function inPlaceWriter(
  { edited: symbols = '', scale, signed }: NumberPicture,
  { characters, zero }: CodePage,
  overpunch: Uint8Array,
): FieldWriter {
  const suffix = /(CR|DB)$/.exec(symbols)?.[0];
  const length = symbols.length - (suffix ? 2 : 0);
  const punched = signed ? symbols.lastIndexOf('9') : -1;
  return (out, bytes, start) => {
    let count = 0;
    let negative = false;
    let begun = false;
    for (let at = 0; at < length; at++) {
      const symbol = symbols[at]!;
      const byte = bytes[start + at]!;
      const character = characters[byte]!;
      const isDigit = symbol === '9' || symbol === 'Z';
      if (isDigit && byte >= zero && byte <= zero + 9) {
        digits[count++] = byte - zero;
        begun = true;
      } else if (at === punched) {
        if (overpunch[byte] === INVALID) return false;
        digits[count++] = overpunch[byte]! & 15;
        negative ||= overpunch[byte]! >= NEGATIVE;
      } else if ((symbol === '+' || symbol === '-' || !begun) && LEADERS.includes(character)) {
        if (symbol === '9' && at === symbols.lastIndexOf('9')) return false;
        if (isDigit) digits[count++] = 0;
        negative ||= character === '-';
      } else if (isDigit || character !== (symbol === 'B' ? ' ' : symbol)) return false;
    }
    if (suffix) {
      const written = characters[bytes[start + length]!]! + characters[bytes[start + length + 1]!]!;
      if (written !== suffix && written !== '  ' && written !== '**') return false;
      negative ||= written === suffix;
    }
    return writeDigits(out, count, scale, negative);
  };
}
