import type { DataTypeDef, Expr, ExprBinary, ExprCase, ExprUnary } from 'pgsql-ast-parser';
import type { ColumnType } from '@/server/changes/column-type';
import { Tag } from '@/server/changes/row';
import { cast, typeOfNumber } from './casts';
import { parseDecimal } from './decimal';
import { call, extract } from './functions';
import { like } from './like';
import * as operators from './operators';
import { type Atom, MAX_NESTING, parseExpression, tooDeep } from './parse';
import { BadExpression, BOOLEAN, constant, type Term, TEXT } from './term';
import { namedType } from './type-names';

const MAX_PARTS = 5000;

/** Finds the column that an expression names. */
export type Scope = (name: string) => Term;

/**
 * Checks an expression, and builds it from closures. No code is generated, and a term can reach only its row, so the
 * same row always gives the same result.
 */
export function compileExpression(source: string, scope: Scope): Term {
  const { tree, atoms } = parseExpression(source);
  return new Compiler(atoms, scope).term(tree, 0);
}

/** A type as a cast names it, such as `numeric(12,2)`. */
export function parseType(text: string): ColumnType {
  const match = /^([a-z ]+?) ?(?:\( ?(\d{1,9}) ?(?:, ?(\d{1,9}) ?)?\)([a-z ]*))?$/.exec(
    text.toLowerCase().replace(/\s+/g, ' '),
  );
  const [, name = text, first, second, rest = ''] = match ?? [];
  return namedType(name + rest, [first, second].filter(Boolean).map(Number));
}

const unsupported = (what: string) => new BadExpression(`${what} is not part of the language`);

function typeOf(definition: DataTypeDef): ColumnType {
  if (definition.kind === 'array') throw unsupported('an array type');
  return namedType(definition.name, definition.config);
}

function numberTerm(text: string): Term {
  const value = parseDecimal(text)!;
  return constant(typeOfNumber(value), value);
}

class Compiler {
  #parts = 0;

  constructor(
    readonly atoms: Atom[],
    readonly scope: Scope,
  ) {}

  term(node: Expr, depth: number): Term {
    if (depth > MAX_NESTING) throw tooDeep();
    // BETWEEN and CASE repeat an operand, which nesting would multiply.
    if (++this.#parts > MAX_PARTS)
      throw new BadExpression(`it has more than ${MAX_PARTS} parts`, 'Write it more simply.');
    const inner = (child: Expr) => this.term(child, depth + 1);
    switch (node.type) {
      case 'null':
        return { type: TEXT, evaluate: () => null, literal: null };
      case 'boolean':
        return constant(BOOLEAN, node.value);
      case 'integer':
        return numberTerm(String(node.value));
      case 'parameter': {
        const { kind, text } = this.atoms[Number(node.name.slice(1))]!;
        if (kind === 'text') return { ...constant(TEXT, text), literal: text };
        return kind === 'name' ? this.scope(text) : numberTerm(text);
      }
      case 'ref':
        return this.scope(node.name);
      case 'keyword':
        if (node.keyword === 'user') return this.scope(node.keyword);
        throw new BadExpression(`${node.keyword} would give the same row another result each time`);
      case 'unary':
        return unary(node.op, inner(node.operand));
      case 'binary':
        return this.#binary(node, inner, depth);
      case 'ternary': {
        const above = operators.comparison('>=', inner(node.value), inner(node.lo));
        const below = operators.comparison('<=', inner(node.value), inner(node.hi));
        return negatedIf(node.op, operators.junction('AND', [above, below]));
      }
      case 'case':
        return caseTerm(node, inner);
      case 'cast':
        return cast(inner(node.operand), typeOf(node.to));
      case 'extract':
        return extract(node.field.name, inner(node.from));
      case 'call':
        if (node.distinct ?? node.orderBy ?? node.filter ?? node.over ?? node.withinGroup)
          throw unsupported('an aggregate');
        return call(node.function.name, node.args.map(inner));
      default:
        throw unsupported(node.type === 'list' ? 'a list outside IN' : node.type);
    }
  }

  #binary(node: ExprBinary, inner: (child: Expr) => Term, depth: number): Term {
    const { op, left, right } = node;
    if (op === 'AND' || op === 'OR') {
      // A chain is a list, however long.
      const operands = [right];
      let rest = left;
      for (; rest.type === 'binary' && rest.op === op; rest = rest.left) operands.unshift(rest.right);
      return operators.junction(op, [rest, ...operands].map(inner));
    }
    if (op === 'IN' || op === 'NOT IN') {
      const list = right.type === 'list' ? right.expressions : [right];
      return negatedIf(op, operators.membership(inner(left), list.map(inner)));
    }
    const [a, b] = [this.term(left, depth), inner(right)];
    if (operators.isComparison(op)) return operators.comparison(op, a, b);
    if (operators.isArithmetic(op)) return operators.arithmetic(op, a, b);
    if (op === '||') return operators.concatenation(a, b);
    if (op.endsWith('LIKE')) return negatedIf(op, like(op, a, b));
    throw unsupported(op);
  }
}

const negatedIf = (words: string, term: Term) => (/\bNOT\b/.test(words) ? operators.not(term) : term);

function unary(op: ExprUnary['op'], operand: Term): Term {
  if (op === 'NOT') return operators.not(operand);
  if (op === '-') return operators.minus(operand);
  if (op === '+') return operators.isFloat(operand) ? operand : operators.exact(operand, op);
  const wanted = op.endsWith('NULL') ? null : op.endsWith('TRUE');
  const { evaluate, cell } = wanted === null ? operand : operators.condition(operand, op);
  // A value that is only tested for NULL need not be read.
  const holds: Term<boolean>['evaluate'] =
    wanted === null && cell !== undefined
      ? (row) => row.bytes[row.cells[cell]!] !== Tag.Value && evaluate(row) === null
      : (row) => evaluate(row) === wanted;
  return negatedIf(op, { type: BOOLEAN, evaluate: holds });
}

function caseTerm({ value, whens, else: otherwise }: ExprCase, inner: (child: Expr) => Term): Term {
  if (whens.length === 0) throw new BadExpression('a CASE has no WHEN');
  const conditions = whens.map(({ when }) =>
    value ? operators.comparison('=', inner(value), inner(when)) : inner(when),
  );
  const results = [...whens.map((when) => when.value), ...(otherwise ? [otherwise] : [])];
  return operators.choice(conditions, results.map(inner));
}
