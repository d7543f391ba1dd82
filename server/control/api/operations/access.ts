import * as z from 'zod';
import { createToken, listTokens, revokeToken } from '@/server/control/access/api-tokens';
import { exportAudit, listAudit } from '@/server/control/access/audit-log';
import { createFirstAdmin } from '@/server/control/access/first-admin';
import { setAllowedFolders, showAllowedFolders } from '@/server/control/access/folders';
import { changeOwnPassword } from '@/server/control/access/login';
import { removeSingleSignOn, setSingleSignOn, showSingleSignOn } from '@/server/control/access/single-sign-on';
import { cursor, operation, paging, text } from '@/server/control/api/operation';
import { csv, JSON_LINES, jsonLines } from '@/server/control/api/responses';
import { createUser, listUsers, ownAccount, removeUser, updateUser } from '@/server/control/users';
import { pageOf } from '@/server/control/views/paging';
import {
  allowedFolders,
  MAX_PASSWORD_CHARACTERS,
  newPassword,
  role,
  singleSignOn,
  userName,
} from '@/server/schemas/access';

export const accountOperations = {
  'GET /account': operation({ summary: 'Who you are, and your role', role: 'viewer', run: ownAccount }),
  'PUT /account/password': operation({
    summary: 'Change your password, which ends your sessions',
    role: 'viewer',
    input: { current: z.string().max(MAX_PASSWORD_CHARACTERS), password: newPassword },
    run: (actor, { current, password }) => changeOwnPassword(actor, current, password),
  }),
  'GET /api-tokens': operation({
    summary: "List your API tokens, or as an Admin everyone's",
    role: 'viewer',
    input: paging,
    run: (actor, { page }) => listTokens(actor, page),
  }),
  'POST /api-tokens': operation({
    summary: 'Create an API token. Needs a login rather than a token',
    role: 'viewer',
    input: {
      name: z.string().trim().min(1).max(100),
      role: role.optional().describe('Your own, or a lesser one'),
      days: z.int().min(1).max(3650).nullable().default(90).describe('How long it lasts. Null means for ever'),
    },
    run: createToken,
  }),
  'DELETE /api-tokens/{id}': operation({
    summary: 'Revoke an API token',
    role: 'viewer',
    input: { id: text },
    run: (actor, { id }) => revokeToken(actor, id),
  }),
};

const auditFilter = { actor: text.optional(), action: text.optional(), subject: text.optional() };

export const adminOperations = {
  'POST /first-admin': operation({
    summary: 'Create the first user, with the code in the link that "tailrace start" prints',
    role: 'anyone',
    input: { code: text, name: userName, password: newPassword },
    run: (_nobody, { code, name, password }) => createFirstAdmin(code, name, password),
  }),
  'GET /users': operation({
    summary: 'List users',
    role: 'admin',
    input: { search: text.optional(), ...paging },
    run: async (actor, { search, page }) => pageOf(await listUsers(actor, search), page),
  }),
  'POST /users': operation({
    summary: 'Add a user',
    role: 'admin',
    input: { name: userName, role, password: newPassword },
    run: createUser,
  }),
  'PATCH /users/{name}': operation({
    summary: "Change a user's role or password, or disable them",
    role: 'admin',
    input: { name: text, role: role.optional(), disabled: z.boolean().optional(), password: newPassword.optional() },
    run: (actor, { name, ...change }) => updateUser(actor, name, change),
  }),
  'DELETE /users/{name}': operation({
    summary: 'Remove a user, with their API tokens',
    role: 'admin',
    input: { name: text },
    run: (actor, { name }) => removeUser(actor, name),
  }),
  'GET /settings/folders': operation({
    summary: 'The folders that connections may name',
    role: 'dba',
    run: showAllowedFolders,
  }),
  'PUT /settings/folders': operation({
    summary: 'Set the folders that connections may name',
    role: 'admin',
    input: allowedFolders.shape,
    run: setAllowedFolders,
  }),
  'GET /settings/single-sign-on': operation({
    summary: 'The OpenID Connect settings, without the secret',
    role: 'admin',
    run: showSingleSignOn,
  }),
  'PUT /settings/single-sign-on': operation({
    summary: 'Turn single sign-on on, or change it',
    role: 'admin',
    input: singleSignOn.shape,
    run: setSingleSignOn,
  }),
  'DELETE /settings/single-sign-on': operation({
    summary: 'Turn single sign-on off',
    role: 'admin',
    run: removeSingleSignOn,
  }),
  'GET /audit': operation({
    summary: 'The audit log, newest first',
    role: 'admin',
    input: { ...auditFilter, ...cursor },
    run: (actor, { before, after, ...filter }) => listAudit(actor, filter, { before, after }),
  }),
  'GET /audit/export': operation({
    summary: 'The whole audit log, oldest first, as lines of JSON or as CSV',
    role: 'admin',
    input: { ...auditFilter, format: z.enum(['jsonl', 'csv']).default('jsonl') },
    produces: JSON_LINES,
    async run(actor, { format, ...filter }) {
      const batches = await exportAudit(actor, filter);
      if (format === 'jsonl') return jsonLines('audit.jsonl', batches);
      return csv('audit.csv', ['id', 'at', 'actor', 'via', 'action', 'subject', 'before', 'after'], batches);
    },
  }),
};
