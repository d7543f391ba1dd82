import { userInfo } from 'node:os';
import { TailraceError } from '@/server/errors';

/** Each role may do all that the ones before it may. */
export const roles = ['viewer', 'operator', 'dba', 'admin'] as const;
export type Role = (typeof roles)[number];

export interface Actor {
  name: string;
  role: Role;
}

export function isRole(text: string): text is Role {
  return roles.some((role) => role === text);
}

/** The user at the command line. Whoever can read the home folder holds every secret, so they are an admin. */
export function localActor(): Actor {
  try {
    return { name: userInfo().username, role: 'admin' };
  } catch {
    // Containers often run as an id that has no name.
    return { name: `uid-${process.getuid?.()}`, role: 'admin' };
  }
}

export function authorize(actor: Actor, role: Role): void {
  if (roles.indexOf(actor.role) >= roles.indexOf(role)) return;
  throw new TailraceError(
    'forbidden',
    `This needs the ${role} role, and ${actor.name} has the ${actor.role} role.`,
    'Ask an admin for that role.',
  );
}
