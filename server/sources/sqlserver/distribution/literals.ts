import type { NativeType } from '@/server/databases/sqlserver/types';
import { dateText, decimalText, timestampText, Unreadable } from '@/server/sources/driver/canonical';

/** An argument of a command. Text keeps its opening quote, to tell it from a bare word. Undefined is an empty slot. */
export type Argument = string | undefined;

type Reader = (argument: string) => string;

/** Passes only what has exactly the expected form. */
function strict(form: RegExp, read: Reader): Reader {
  return (argument) => (form.test(argument) ? read(argument) : unknownForm());
}

function unknownForm(): never {
  throw new Unreadable('not in the form that its type is known to have');
}

/** Undefined for a type whose printed form is unknown, or is known to be rounded or cut short. */
export function literalReader({ typeName, bytes, scale }: NativeType): Reader | undefined {
  switch (typeName) {
    case 'bit':
      return strict(/^[01]$/, (digit) => (digit === '1' ? 't' : 'f'));
    case 'tinyint':
    case 'smallint':
    case 'int':
    case 'bigint':
      return (digits) => decimalText(digits, 0);
    case 'decimal':
    case 'numeric':
      // With fewer places than its scale, it could have been rounded.
      return strict(new RegExp(scale === 0 ? '^-?\\d+\\.?$' : `^-?\\d*\\.\\d{${scale}}$`), (text) =>
        decimalText(text, scale),
      );
    case 'date':
      return dateText;
    case 'datetime':
    case 'smalldatetime':
      return (text) => (text.length === 'YYYY-MM-DD hh:mm:ss.fff'.length ? timestampText(text) : unknownForm());
    case 'uniqueidentifier':
      return strict(/^\{[\dA-F]{8}(-[\dA-F]{4}){3}-[\dA-F]{12}\}$/i, (text) => text.slice(1, -1).toLowerCase());
    case 'nchar':
    case 'nvarchar':
      return bytes < 0 ? undefined : (text) => (text.charCodeAt(0) === QUOTE ? text.slice(1) : unknownForm());
    case 'char':
    case 'varchar':
      // Which code page the distributor decodes with is not documented.
      return bytes < 0 ? undefined : strict(/^'[\x01-\x7f]*$/, (text) => text.slice(1));
  }
}

/** Whether a quote inside text is written twice. Microsoft does not say. */
export type Quoting = 'doubled' | 'plain';

export interface Call {
  /** As it is spelt, perhaps with a blank after it. */
  procedure: string;
  arguments: Argument[];
  /** Some text is `isDoubtful`. */
  doubtful: boolean;
}

const HEAD = /\{CALL (?:\[[^\]]*(?:\]\][^\]]*)*\]|[\w.])+ ?\(/y;
const [QUOTE, COMMA, LETTER_N] = [0x27, 0x2c, 0x4e];

/** Where quotes are not doubled, text with a quote, or that starts with a comma, may be pieces of other arguments. */
export const isDoubtful = (argument = '') => argument.includes("'", 1) || argument.startsWith("',");

/** Reads `{CALL procedure (a,b,c)}`. Undefined if it is not of that form. */
export function parseCall(command: string, quoting: Quoting): Call | undefined {
  HEAD.lastIndex = 0;
  if (!HEAD.test(command) || !command.endsWith(')}')) return undefined;
  const end = command.length - 2;
  const call: Call = { procedure: command.slice('{CALL '.length, HEAD.lastIndex - 1), arguments: [], doubtful: false };
  for (let at = HEAD.lastIndex; at <= end; at++) {
    if (command.charCodeAt(at) === LETTER_N && command.charCodeAt(at + 1) === QUOTE) at++;
    const start = at;
    if (command.charCodeAt(at) !== QUOTE) {
      for (let code; at < end && (code = command.charCodeAt(at)) !== COMMA; at++) if (code === QUOTE) return undefined;
      call.arguments.push(at === start ? undefined : command.slice(start, at));
      continue;
    }
    let inner = false;
    for (at = command.indexOf("'", at + 1); ; at = command.indexOf("'", at + 1)) {
      if (at < 0) return undefined;
      const next = command.charCodeAt(at + 1);
      if (next === COMMA || at + 1 === end) break;
      if (quoting === 'doubled' && (next !== QUOTE || ++at >= end)) return undefined;
      inner = true;
    }
    const text = command.slice(start, at++);
    call.doubtful ||= inner || command.charCodeAt(start + 1) === COMMA;
    call.arguments.push(inner && quoting === 'doubled' ? `'${text.slice(1).replaceAll("''", "'")}` : text);
  }
  return call;
}
