import { describe, type Table } from '@/torture/bank';
import { type Checker, Violation } from '@/torture/checker';

/** Shows the checker a Kafka message or a file's row. A loaded row belongs to no source transaction. */
export function showMessage(
  checker: Checker,
  table: Table,
  fields: Record<string, unknown>,
  acrossTables: boolean,
): void {
  const action = fields.DTL__CAPXACTION;
  if (action === 'T') {
    // A load that starts again may say so. Later, it would cover up whatever was lost.
    if (checker.through >= 0) throw new Violation('wrong', `${table} was truncated, which the source never was.`);
  } else if (fields.DTL__CAPXUOW) checker.changed(describe(table, fields, action === 'D'), acrossTables);
  else checker.loaded(describe(table, fields));
}
