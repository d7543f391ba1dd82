/** Each role may do all that the ones before it may. */
export const roles = ['viewer', 'operator', 'dba', 'admin'] as const;
export type Role = (typeof roles)[number];

export const ROLE_TITLES: Record<Role, string> = { viewer: 'Viewer', operator: 'Operator', dba: 'DBA', admin: 'Admin' };

export const ROLE_DUTIES: Record<Role, string> = {
  viewer: 'sees state, lag and history, but no row data',
  operator: 'also stops, starts and runs things',
  dba: 'also defines things, sees rows and moves restart tokens',
  admin: 'also manages users and settings, and reads the audit log',
};

export function isRole(text: string): text is Role {
  return roles.some((role) => role === text);
}

export function hasRole(holder: { role: Role }, least: Role): boolean {
  return roles.indexOf(holder.role) >= roles.indexOf(least);
}
