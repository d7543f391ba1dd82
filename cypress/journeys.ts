// The main journeys, in the order in which they run on one empty installation. Two runners follow them:
// cypress/e2e/journeys.cy.ts and tests/browser/journeys.spec.ts.

/** Buttons and links go by their whole text, and fields by their label. While a dialog is open, only it counts. */
export type Step =
  | { visit: string }
  | { click: string }
  | { fill: string; with: string }
  | { select: string; option: string }
  | { tick: string }
  | { untick: string }
  /** Text that comes to be in view, as part of any element. */
  | { see: string }
  /** Run as the superuser. */
  | { sql: string; in: string }
  /** A query whose one value comes to be `gives`, as text. */
  | { query: string; in: string; gives: string }
  /** Names a view, for a screenshot and, under Playwright, an accessibility check. */
  | { look: string };

export interface Logins {
  admin: string;
  /** Of the PostgreSQL server, whose roles `app`, `cdc` and `newcomer` have this password. */
  port: string;
  password: string;
}

const save: Step[] = [{ click: 'Review and save' }, { see: 'checks passed' }, { click: 'Save' }];

export const journeys: Record<string, (logins: Logins) => Step[]> = {
  'an empty install reaches a running flow': ({ admin, port, password }) => [
    { visit: '/' },
    { fill: 'User name', with: 'admin' },
    { fill: 'Password', with: admin },
    { click: 'Log in' },
    { see: 'Nothing is flowing yet' },
    { look: 'overview-empty' },
    { click: 'Set up a flow' },

    { fill: 'Host', with: '127.0.0.1' },
    { fill: 'Port', with: port },
    { fill: 'Database', with: 'library' },
    { fill: 'User', with: 'newcomer' },
    { fill: 'Password', with: 'mistyped' },
    { click: 'Connect' },
    { see: 'password authentication failed' },
    { look: 'wizard-source' },
    { fill: 'Password', with: password },
    { click: 'Connect' },

    { see: 'ALTER ROLE "newcomer" REPLICATION' },
    { look: 'wizard-checks' },
    { sql: 'ALTER ROLE "newcomer" REPLICATION', in: 'library' },
    { click: 'Check again' },
    { click: 'Continue' },

    { fill: 'Search tables', with: 'books' },
    { click: 'Select 1 found' },
    { click: 'All columns…' },
    { untick: 'cost' },
    { look: 'wizard-columns' },
    { click: 'Done' },
    { fill: 'Search tables', with: 'public' },
    { tick: 'public.visits' },
    { click: 'Continue' },
    { see: 'REPLICA IDENTITY FULL;' },
    { look: 'wizard-tables' },
    { tick: 'Log whole old rows' },
    { click: 'Check again and continue' },

    { click: 'Paste a URL instead' },
    { fill: 'URL', with: `postgres://app@127.0.0.1:${port}/archive` },
    { fill: 'Password', with: password },
    { click: 'Connect' },
    { see: 'CREATE TABLE "public"."books"' },
    { look: 'wizard-delivery' },
    { click: 'Continue' },
    { see: 'checks passed' },
    { look: 'wizard-review' },
    { click: 'Start the flow' },

    { see: '2 of 2' },
    { sql: "UPDATE books SET title = 'Middlemarch' WHERE id = 1", in: 'library' },
    { query: 'SELECT books FROM books WHERE id = 1', in: 'archive', gives: '(1,Middlemarch,A1)' },
  ],

  'a row’s history is a few clicks from the CDCT': () => [
    { visit: '/cdct' },
    { click: 'File 1' },
    { click: 'Browse changes' },
    { see: 'title: Book 1 → Middlemarch' },
    { sql: "UPDATE books SET shelf = 'B7' WHERE id IN (1, 2)", in: 'library' },
    { query: 'SELECT shelf FROM books WHERE id = 2', in: 'archive', gives: 'B7' },
    { fill: 'Table', with: 'books' },
    { fill: 'Key', with: '1' },
    { click: 'Search' },
    { see: '2 changes, oldest first' },
    { click: 'This row’s history' },
    { see: '2 changes, newest first' },
    { look: 'row-history' },
  ],

  'a stopped extraction catches up when it is started': () => [
    { visit: '/' },
    { click: 'to-archive' },
    { click: 'Stop' },
    { see: 'It was stopped by hand' },
    { sql: "INSERT INTO books VALUES (4, 'Persuasion', 'C2', 9)", in: 'library' },
    { click: 'Start' },
    { click: 'Check delivery' },
    { see: 'to-archive has caught up' },
    { query: 'SELECT count(*) FROM books', in: 'archive', gives: '4' },
  ],

  'a table is added while capture runs': () => [
    { visit: '/registrations' },
    { click: 'Add tables' },
    { tick: 'public.members' },
    { look: 'add-tables' },
    ...save,
    { see: '3 registrations' },
    { query: 'SELECT name FROM members', in: 'archive', gives: 'Inês' },
  ],

  'an alternative map is tested on real rows, and feeds a second extraction': () => [
    { visit: '/registrations' },
    { click: 'public.books' },
    { click: 'New map' },
    { fill: 'Map name', with: 'audit' },
    { untick: 'shelf' },
    { tick: 'Before image of title' },
    { tick: 'Change indicator of title' },
    { tick: 'DTL__CAPXACTION' },
    { click: 'Run the row test' },
    { see: 'DTL__BI_title: Book 2, DTL__CI_title: N' },
    { look: 'map-editor' },
    ...save,
    { see: 'DTL__CAPXACTION, DTL__BI_title, DTL__CI_title' },

    { visit: '/' },
    { click: 'Add a target' },
    { select: 'Saved connection', option: 'archive (PostgreSQL)' },
    { click: 'Connect' },
    { fill: 'Target schema', with: 'audit' },
    { untick: 'public.members' },
    { untick: 'public.visits' },
    { select: 'Map of public.books', option: 'Map: audit' },
    { see: '"DTL__CI_title"' },
    { click: 'Continue' },
    { click: 'Start the flow' },
    { see: '3 of 3' },
    { query: 'SELECT count(*) FROM audit.books', in: 'archive', gives: '4' },
    { sql: "UPDATE books SET title = 'Emma' WHERE id = 4", in: 'library' },
    {
      query: `SELECT "DTL__BI_title" || "DTL__CI_title" FROM audit.books WHERE id = 4`,
      in: 'archive',
      gives: 'PersuasionY',
    },
  ],
};
