import { qualifiedName } from '@/server/changes/table';
import { type Check, summarize } from '@/server/checks';
import { type CatalogTable, identityOf } from '@/server/databases/postgres/catalog';
import { quoteName, quoteTable } from '@/server/databases/postgres/quoting';
import type { TableSelection } from '@/server/sources/source';
import { lackingFullIdentity, type Publication, publicationOptions } from './publication';
import { publishedColumns } from './shapes';

interface Fault {
  name: string;
  message: string;
  fix: string;
}

const PASSED = {
  'table-kind': 'Every table is an ordinary or partitioned table that writes WAL.',
  'table-select': 'The user can read every row of every table.',
  'table-published': 'Every table is in the publication, or the user may add it.',
  'replica-identity': "Every table has a replica identity, so the application's updates and deletes keep working.",
  'chosen-columns': 'Every chosen column is published, and the key columns are among them.',
};

export interface TableContext {
  user: string;
  publication: Publication;
}

export function checkTables(tables: [TableSelection, CatalogTable][], context: TableContext): Check[] {
  const oids = new Set(tables.map(([, { oid }]) => oid));
  const faults = tables.flatMap(([selection, table]) => {
    const kindFault = checkKind(table, oids);
    if (kindFault) return [kindFault];
    return [
      checkReadable(selection, table, context),
      checkPublished(selection, table, context),
      checkReplicaIdentity(selection, table, context.publication),
      checkChosenColumns(selection, table, context.publication),
    ].filter((fault) => fault !== undefined);
  });
  return summarize(
    PASSED,
    faults.map((fault) => ({ ...fault, result: 'failed' })),
  );
}

function checkKind(table: CatalogTable, captured: Set<number>): Fault | undefined {
  const fault = (message: string, fix: string) => ({ name: 'table-kind', message, fix });
  const odd = table.leaves.find(({ kind }) => kind !== 'r');
  if (odd)
    return fault(
      `${qualifiedName(odd)} is a view or a foreign table, whose changes are not in the WAL.`,
      'Capture the tables behind it.',
    );
  const unlogged = table.leaves.find(({ logged }) => !logged);
  if (unlogged)
    return fault(`${qualifiedName(unlogged)} is unlogged.`, `ALTER TABLE ${quoteTable(unlogged)} SET LOGGED;`);
  if (table.ancestors.some((oid) => captured.has(oid))) {
    return fault(
      `${qualifiedName(table)} is a partition of a table that the group also captures.`,
      'List only one of the two.',
    );
  }
  return undefined;
}

function checkReadable(
  selection: TableSelection,
  table: CatalogTable,
  { user, publication }: TableContext,
): Fault | undefined {
  const name = 'table-select';
  const role = quoteName(user);
  const columns = publishedColumns(table, publication).filter(
    (column) => selection.columns?.includes(column.name) ?? true,
  );
  if (!table.schemaUsable || columns.some(({ readable }) => !readable)) {
    return {
      name,
      message: `${user} cannot read ${qualifiedName(table)}.`,
      fix: `GRANT USAGE ON SCHEMA ${quoteName(table.schema)} TO ${role}; GRANT SELECT ON ${quoteTable(table)} TO ${role};`,
    };
  }
  if (!table.rowSecurity) return undefined;
  return {
    name,
    message: `Row-level security would hide rows of ${qualifiedName(table)} from a load.`,
    fix: `ALTER ROLE ${role} BYPASSRLS;`,
  };
}

function checkPublished(
  selection: TableSelection,
  table: CatalogTable,
  { user, publication }: TableContext,
): Fault | undefined {
  const name = 'table-published';
  const label = qualifiedName(table);
  const member = publication.members.get(table.oid);
  const mustAlter = selection.replicaIdentity === 'full' && lackingFullIdentity(table).length > 0;
  if (
    (mustAlter || (publication.managed && !member)) &&
    ![table, ...(mustAlter ? table.leaves : [])].every(({ owned }) => owned)
  ) {
    return {
      name,
      message: `Only the owner of ${label} may publish it or set its replica identity, and ${user} is not.`,
      fix:
        `GRANT ${quoteName(table.owner)} TO ${quoteName(user)}; or have a DBA run CREATE PUBLICATION tailrace FOR TABLE ` +
        `${quoteTable(table)} WITH (${publicationOptions(publication)}); and set \`publication: tailrace\` on the group.`,
    };
  }
  if (publication.managed || !publication.exists) return undefined;
  const alter = `ALTER PUBLICATION ${quoteName(publication.name)}`;
  if (table.partitioned && !publication.viaRoot) {
    return {
      name,
      message: `The publication sends changes to ${label} under its partitions' names.`,
      fix: `${alter} SET (publish_via_partition_root = true);`,
    };
  }
  if (!member)
    return {
      name,
      message: `${label} is not in the publication ${publication.name}.`,
      fix: `${alter} ADD TABLE ONLY ${quoteTable(table)};`,
    };
  return undefined;
}

export function checkReplicaIdentity(
  selection: Pick<TableSelection, 'replicaIdentity'>,
  table: CatalogTable,
  publication: Publication,
): Fault | undefined {
  const fault = (message: string, fix: string) => ({ name: 'replica-identity', message, fix });
  const label = qualifiedName(table);
  const setFull = lackingFullIdentity(table)
    .map((part) => `ALTER TABLE ${quoteTable(part)} REPLICA IDENTITY FULL;`)
    .join(' ');
  const fullFix = `${setFull} Or let Tailrace run that: list the table as { name: ${JSON.stringify(label)}, replicaIdentity: full }.`;
  const identity = selection.replicaIdentity ?? identityOf(table);
  const published = publishedColumns(table, publication).map(({ name }) => name);
  const breaksWrites = "so once it is published the application's updates and deletes fail";

  if (identity === 'full') {
    if (publication.members.get(table.oid)?.hasColumnList) {
      return fault(
        `${label} has a full replica identity and a column list in the publication, ${breaksWrites}.`,
        'Publish it without the column list, and choose `columns` in the group.',
      );
    }
    const unpublished = table.columns.find(({ name, generated }) => generated && !published.includes(name));
    if (unpublished && publication.refusesUnpublishedIdentity) {
      return fault(
        `${label} has a full replica identity and the unpublished generated column ${unpublished.name}, ${breaksWrites}.`,
        unpublished.generated === 'virtual'
          ? 'Give the table a primary key and the default replica identity.'
          : `ALTER PUBLICATION ${quoteName(publication.name)} SET (publish_generated_columns = stored);`,
      );
    }
  } else {
    if (identity.length === 0) return fault(`${label} has no replica identity, ${breaksWrites}.`, fullFix);
    const unpublished = identity.find((name) => !published.includes(name));
    if (unpublished)
      return fault(`The key of ${label} includes ${unpublished}, which PostgreSQL does not send.`, fullFix);
  }
  if (selection.replicaIdentity) return undefined;
  const odd = table.leaves.find((leaf) => {
    const own = identityOf(leaf);
    return own !== 'full' && (identity === 'full' || !identity.every((name) => own.includes(name)));
  });
  return odd && fault(`The partition ${qualifiedName(odd)} logs less of an old row than ${label} does.`, fullFix);
}

export function checkChosenColumns(
  selection: TableSelection,
  table: CatalogTable,
  publication: Publication,
): Fault | undefined {
  const { columns } = selection;
  if (!columns) return undefined;
  const name = 'chosen-columns';
  const published = publishedColumns(table, publication).map((column) => column.name);
  const unknown = columns.find((column) => !published.includes(column));
  if (unknown) {
    return {
      name,
      message: `${qualifiedName(table)} has no published column ${unknown}.`,
      fix: `Choose from ${published.join(', ')}.`,
    };
  }
  const identity = selection.replicaIdentity ?? identityOf(table);
  const lacking = (identity === 'full' ? [] : identity).find((column) => !columns.includes(column));
  if (!lacking) return undefined;
  return {
    name,
    message: `Changes to ${qualifiedName(table)} are matched by ${lacking}, which is not chosen.`,
    fix: `Add ${lacking} to its columns.`,
  };
}
