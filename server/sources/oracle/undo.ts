import { Unreadable } from '@/server/sources/driver/canonical';
import type { ChangeStack } from '@/server/sources/spill/transaction-buffer';
import { parseLobCalls } from './lob-calls';
import { Code } from './miner';
import type { RedoParser } from './redo-parser';

/** A mined row while its transaction is open. It is parsed only if that commits. */
export interface Piece {
  /** The table's place in the stream's list. */
  table: number;
  code: number;
  rowId: string;
  sql: string;
}

/** The ROWID of a statement that goes on to write a LOB. Its undo has the real one. */
const PLACEHOLDER = 'AAAAAAAAAAAAAAAAAA';
/** Undo runs newest first, except among the rows of one array insert. */
const SEARCH_DEPTH = 1000;

export const isLobCall = ({ code }: Piece) => code >= Code.LobLocator && code <= Code.LobErase;

const ambiguous = () => new Unreadable('a partial rollback matches no single change in the redo');

/** Takes back the change that an undo row reverses. Throws `Unreadable` rather than guess which. */
export function undo(changes: ChangeStack<Piece>, undoRow: Piece, parser: RedoParser): void {
  const reversed = { [Code.Insert]: Code.Delete, [Code.Delete]: Code.Insert, [Code.Update]: Code.Update }[undoRow.code];
  const topIf = (test: (piece: Piece) => boolean) => {
    const top = changes.top();
    return top?.table === undoRow.table && test(top) ? top : undefined;
  };
  const isRow = ({ rowId }: Piece) => rowId === undoRow.rowId || rowId === PLACEHOLDER;
  const isOpenUpdate = ({ code, rowId }: Piece) => code === Code.Update && rowId === PLACEHOLDER;

  if (parser.hasLobs && reversed === Code.Insert) {
    // Whatever else touched the row has been undone already, so these belong to the insert.
    while (topIf((piece) => isLobCall(piece) || (piece.code === Code.Update && isRow(piece)))) changes.pop();
  } else if (reversed === Code.Update && topIf(isLobCall)) {
    undoLobValue(changes, parser, () => topIf(isLobCall));
    if (topIf(isOpenUpdate)) changes.pop();
    return;
  }

  const newer: Piece[] = [];
  const matches = (piece: Piece) => piece.code === reversed && (newer.length === 0 || piece.rowId !== PLACEHOLDER);
  while (!topIf((piece) => matches(piece) && isRow(piece))) {
    if (!changes.top() || newer.length === SEARCH_DEPTH) throw ambiguous();
    newer.push(changes.pop()!);
  }
  const undone = changes.pop()!;
  if (parser.hasLobs && reversed === Code.Update && undone.rowId !== PLACEHOLDER) {
    while (topIf(isOpenUpdate)) changes.pop();
    if (topIf(isLobCall) && parser.update(undone.sql).onlyLobs) requireInsertBelow(changes);
  }
  for (const piece of newer.reverse()) changes.push(piece);
}

/** Takes off the calls that replaced one LOB's value. Nothing marks where one DBMS_LOB call ends and the next begins. */
function undoLobValue(changes: ChangeStack<Piece>, parser: RedoParser, topCall: () => Piece | undefined): void {
  let locator;
  for (let reachedStart = false; !reachedStart || !locator;) {
    if (topCall()?.rowId !== PLACEHOLDER) throw ambiguous();
    const calls = parseLobCalls(changes.pop()!.sql, parser);
    reachedStart ||= calls.edits.some((edit) => edit.call === 'write' && edit.offset === 1);
    locator = calls.locator;
  }
  // Calls on another LOB of the same row may be of the same statement, or of an earlier one.
  const earlier: Piece[] = [];
  let other;
  while (!other && topCall()) {
    earlier.push(changes.pop()!);
    other = parseLobCalls(earlier.at(-1)!.sql, parser).locator;
  }
  if (other && other.column !== locator.column && String(other.terms) === String(locator.terms)) throw ambiguous();
  for (const piece of earlier.reverse()) changes.push(piece);
}

/** An update of small LOBs may end the statement whose calls come before it, unless that statement is an insert. */
function requireInsertBelow(changes: ChangeStack<Piece>): void {
  const calls: Piece[] = [];
  for (let top; (top = changes.top()) && isLobCall(top);) calls.push(changes.pop()!);
  if (changes.top()?.code !== Code.Insert) throw ambiguous();
  for (const piece of calls.reverse()) changes.push(piece);
}
