import * as z from 'zod';
import { roles } from './roles';

export const MAX_NAME_CHARACTERS = 256;
export const MIN_PASSWORD_CHARACTERS = 12;
export const MAX_PASSWORD_CHARACTERS = 1024;

/** Names that look alike are one name. */
export function foldUserName(name: string): string {
  return name.normalize('NFKC').trim().toLowerCase();
}

export const userName = z
  .string()
  .max(MAX_NAME_CHARACTERS)
  .overwrite(foldUserName)
  .regex(/^[\p{L}\p{N}][\p{L}\p{M}\p{N}_.@+'-]*$/u, "A user name has letters, digits and _ . @ + ' - and no spaces");

export const newPassword = z
  .string()
  .min(MIN_PASSWORD_CHARACTERS, `A password has at least ${MIN_PASSWORD_CHARACTERS} characters`)
  .max(MAX_PASSWORD_CHARACTERS, `A password has at most ${MAX_PASSWORD_CHARACTERS} characters`);

export const role = z.enum(roles);

const lines = z.array(z.string().trim().min(1).max(1000)).max(100);

export const allowedFolders = z.strictObject({
  targets: lines.describe('Where file:// connections may point'),
  certificates: lines.describe('Where the files in sslrootcert, sslcert and sslkey may lie'),
});
export type AllowedFolders = z.output<typeof allowedFolders>;

export const singleSignOn = z.strictObject({
  issuer: z.string().trim().max(1000).describe("The provider's address, without /.well-known/openid-configuration"),
  clientId: z.string().trim().min(1).max(1000),
  clientSecret: z.string().trim().min(1).max(1000).optional().describe('Kept while issuer and clientId stay the same'),
  scopes: z.string().trim().max(1000).default('openid profile email'),
  groupsClaim: z.string().trim().min(1).max(1000).default('groups').describe('Dots reach into a nested claim'),
  groups: z.partialRecord(role, lines).default({}).describe("Per role, the provider's groups whose members get it"),
  defaultRole: role.nullable().default(null).describe('For those in none of the groups. Null refuses them'),
});
export type SingleSignOnInput = z.output<typeof singleSignOn>;
