import type { CellValue } from '@/server/changes/row';
import { hexText } from '@/server/sources/driver/canonical';
import type { RedoColumn, RedoParser } from './redo-parser';
import { Form, RedoScanner } from './redo-scanner';

/** The LOB that later calls edit. */
export interface LobLocator {
  column: RedoColumn;
  /** The row's other columns, and the SQL that matches each. */
  row: CellValue[];
  terms: string[];
}

/** Offsets start at 1 and count code points or bytes. Bytes are in hex. */
export type LobEdit =
  | { call: 'write'; offset: number; amount: number; data: string }
  | { call: 'trim'; length: number }
  | { call: 'erase' };

/** Reads the PL/SQL of a LOB row. 23ai repeats the locator in each; older releases give it once, in a row of its own. */
export function parseLobCalls(sql: string, parser: RedoParser): { locator?: LobLocator; edits: LobEdit[] } {
  const scanner = new RedoScanner(sql);
  const edits: LobEdit[] = [];
  let locator: LobLocator | undefined;
  let data: string | undefined;
  if (scanner.takeWord('DECLARE')) skipPast(scanner, 'BEGIN');
  for (scanner.skipSpace(); !scanner.atEnd; scanner.skipSpace()) {
    if (scanner.take('select ')) locator = readLocator(scanner, parser);
    else if (scanner.take('buf_')) {
      skipPast(scanner, ':= ');
      data = scanner.value();
      if (scanner.form === Form.Hex) data = hexText(data).slice(2);
      else if (scanner.form !== Form.Text) throw scanner.unexpected();
    } else if (data !== undefined && scanner.take('dbms_lob.write(')) {
      const [amount, offset] = [nextArgument(scanner), nextArgument(scanner)];
      edits.push({ call: 'write', amount, offset, data });
    } else if (scanner.take('dbms_lob.trim(')) edits.push({ call: 'trim', length: nextArgument(scanner) });
    else if (scanner.take('dbms_lob.erase(')) edits.push({ call: 'erase' });
    else if (!scanner.take('END') && !scanner.take('e_len')) throw scanner.unexpected();
    skipPast(scanner, ';');
  }
  return { locator, edits };
}

function readLocator(scanner: RedoScanner, parser: RedoParser): LobLocator {
  const column = parser.column(scanner.columnName());
  scanner.expect(' into loc_');
  skipPast(scanner, ' from ');
  scanner.table();
  const terms: string[] = [];
  const row = parser.where(scanner, terms);
  scanner.expectWord('for update');
  return { column, row, terms };
}

function nextArgument(scanner: RedoScanner): number {
  skipPast(scanner, ',');
  return scanner.integer();
}

/** Only over text that holds no value. */
function skipPast(scanner: RedoScanner, text: string): void {
  const found = scanner.sql.indexOf(text, scanner.at);
  if (found < 0 || scanner.sql.slice(scanner.at, found).includes("'")) throw scanner.unexpected();
  scanner.at = found + text.length;
}
