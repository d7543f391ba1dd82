'use client';

import { api } from '@/components/api';
import { Button } from '@/components/button';
import { ProblemNote } from '@/components/callout';
import { CheckboxField } from '@/components/fields';
import { TablePicker } from '@/components/table-picker';
import { useRequest } from '@/components/use-request';
import { Waiting } from '@/components/waiting';
import { ColumnsButton } from './column-choice';

export interface TableChoice {
  /** Each chosen table with its chosen columns, or undefined for all. */
  tables: Map<string, string[] | undefined>;
  fullIdentity: boolean;
}

export const NO_TABLES: TableChoice = { tables: new Map(), fullIdentity: false };

/** A choice as entries of a group's `tables`. */
export function entriesOf({ tables, fullIdentity }: TableChoice) {
  return [...tables].map(([name, columns]) => ({
    name,
    ...(columns && { columns }),
    ...(fullIdentity && { replicaIdentity: 'full' }),
  }));
}

export const FULL_IDENTITY = {
  label: 'Log whole old rows',
  hint: 'Tailrace sets REPLICA IDENTITY FULL, which makes the source write more WAL. Tables without a primary key need it, and so do before images.',
};

interface Props {
  connection: { name: string; kind: string };
  /** Already registered. */
  except?: string[];
  choice: TableChoice;
  onChange: (choice: TableChoice) => void;
}

/** Picks tables and columns from what a source has now. */
export function SourceTables({ connection: { name, kind }, except, choice, onChange }: Props) {
  const { data, problem, pending, again } = useRequest(
    (signal) => api('GET /connections/{name}/tables', { name }, signal),
    name,
  );
  if (problem) {
    return (
      <div className="space-y-3">
        <ProblemNote problem={problem} />
        <Button pending={pending} onClick={again}>
          Try again
        </Button>
      </div>
    );
  }
  if (!data) return <Waiting>Reading the tables…</Waiting>;
  const registered = new Set(except);
  const { tables } = choice;
  return (
    <div className="space-y-4">
      <TablePicker
        tables={data.tables.filter((table) => !registered.has(table))}
        chosen={new Set(tables.keys())}
        onChange={(chosen) =>
          onChange({ ...choice, tables: new Map([...chosen].map((table) => [table, tables.get(table)])) })
        }
        extra={(table) => (
          <ColumnsButton
            connection={name}
            table={table}
            columns={tables.get(table)}
            onChange={(columns) => onChange({ ...choice, tables: new Map(tables).set(table, columns) })}
          />
        )}
      />
      {kind === 'postgres' && (
        <CheckboxField
          {...FULL_IDENTITY}
          checked={choice.fullIdentity}
          onChange={({ target }) => onChange({ ...choice, fullIdentity: target.checked })}
        />
      )}
    </div>
  );
}
