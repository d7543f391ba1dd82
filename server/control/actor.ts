import { userInfo } from 'node:os';
import { TailraceError } from '@/server/errors';
import { hasRole, type Role, ROLE_TITLES } from '@/server/schemas/roles';

export { hasRole, isRole, type Role, roles } from '@/server/schemas/roles';

export interface Actor {
  name: string;
  role: Role;
  /** At this host's command line, and so free to name any of its files. */
  local?: boolean;
  /** The name of the API token that they act through. */
  token?: string;
}

/** The user at the command line. Whoever can read the home folder holds every secret, so they are an admin. */
export function localActor(): Actor {
  return { name: localName(), role: 'admin', local: true };
}

function localName(): string {
  try {
    return userInfo().username;
  } catch {
    // Containers often run as an id that has no name.
    return `uid-${process.getuid?.()}`;
  }
}

export function authorize(actor: Actor, role: Role): void {
  if (hasRole(actor, role)) return;
  const holder = actor.token === undefined ? actor.name : `the API token ${actor.token}`;
  throw new TailraceError(
    'forbidden',
    `This needs the ${ROLE_TITLES[role]} role, and ${holder} has the ${ROLE_TITLES[actor.role]} role.`,
    'Ask an Admin for that role.',
  );
}
