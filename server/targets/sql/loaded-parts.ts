import { createHash } from 'node:crypto';
import { TailraceError } from '@/server/errors';
import type { SqlConnection } from './dialect';

/**
 * Which parts of its loads an application has copied: one row each in the table of restart tokens, committed with the
 * part's rows and removed when the loads end. No application's name holds a space, so the two kinds of row never clash.
 */
export class LoadedParts {
  readonly #prefix: string;

  constructor(
    readonly connection: SqlConnection,
    application: string,
  ) {
    this.#prefix = `load ${createHash('sha256').update(application).digest('hex').slice(0, 16)} `;
  }

  async read(): Promise<Set<string>> {
    const rows = await this.connection.query<{ application: string }>(`SELECT application ${this.#ours}`);
    return new Set(rows.map(({ application }) => application.slice(this.#prefix.length)));
  }

  note(part: string): Promise<void> {
    if (!/^[0-9a-f]+-\d+$/.test(part)) throw new TailraceError('internal', 'A load has a damaged id in the target.');
    return this.connection.control(
      `INSERT INTO ${this.connection.stateTable} (application, application_id, epoch) VALUES ('${this.#prefix}${part}', '', 0)`,
    );
  }

  forget(): Promise<void> {
    return this.connection.control(`DELETE ${this.#ours}`);
  }

  get #ours(): string {
    return `FROM ${this.connection.stateTable} WHERE application LIKE '${this.#prefix}%'`;
  }
}
