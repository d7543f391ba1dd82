import type { ReactNode } from 'react';

export interface Column<Row> {
  title: string;
  cell(row: Row): ReactNode;
  /** Aligned right, with digits of one width. */
  numeric?: boolean;
  wraps?: boolean;
  /** Wraps, and takes all the width that the other columns leave. */
  fills?: boolean;
  /** For a column of buttons: aligned right, with its title for screen readers only. */
  actions?: boolean;
}

interface Props<Row> {
  label: string;
  rows: Row[];
  columns: Column<NoInfer<Row>>[];
  footer?: ReactNode;
}

export function DataTable<Row>({ label, rows, columns, footer }: Props<Row>) {
  const cellClass = ({ numeric, wraps, fills, actions }: Column<Row>) =>
    `px-3 first:pl-4 last:pr-4 ${numeric || actions ? 'text-right tabular-nums' : 'text-left'} ${fills ? 'w-full min-w-56' : wraps ? 'min-w-56' : 'whitespace-nowrap'}`;
  return (
    <div className="panel">
      {/* Focusable, so that the keyboard can scroll a table that is wider than the screen. */}
      <div role="region" aria-label={label} tabIndex={0} className="relative overflow-x-auto rounded-[inherit]">
        <table className="w-full">
          <thead>
            <tr>
              {columns.map((column) => (
                <th
                  key={column.title}
                  scope="col"
                  className={`h-9 text-xs font-medium text-muted ${cellClass(column)}`}
                >
                  <span className={column.actions ? 'sr-only' : undefined}>{column.title}</span>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((row, at) => (
              <tr key={at} className="border-t hover:bg-canvas">
                {columns.map((column) => (
                  <td key={column.title} className={`py-1.5 ${cellClass(column)}`}>
                    {column.cell(row)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {footer && (
        <div className="flex min-h-9 items-center gap-2 border-t px-4 py-1.5 text-xs text-muted">{footer}</div>
      )}
    </div>
  );
}
