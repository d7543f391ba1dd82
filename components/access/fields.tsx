import type { ComponentProps } from 'react';
import { SelectField, TextField } from '@/components/fields';
import { MIN_PASSWORD_CHARACTERS } from '@/server/schemas/access';
import { hasRole, type Role, ROLE_DUTIES, ROLE_TITLES, roles } from '@/server/schemas/roles';

export function NewPasswordField({ label = 'Password', name = 'password' }) {
  return (
    <TextField
      label={label}
      name={name}
      type="password"
      required
      minLength={MIN_PASSWORD_CHARACTERS}
      autoComplete="new-password"
      hint={name === 'password' && `At least ${MIN_PASSWORD_CHARACTERS} characters.`}
    />
  );
}

/** For a form in which the password is typed twice, as `password` and `repeat`. */
export function repeatedPassword({ password, repeat }: Record<string, string>): string {
  if (password !== repeat) throw new Error('The two passwords differ.');
  return password!;
}

type RoleFieldProps = Omit<ComponentProps<typeof SelectField>, 'label' | 'options'> & { upTo?: Role };

export function RoleField({ upTo = 'admin', ...select }: RoleFieldProps) {
  const offered = roles.filter((role) => hasRole({ role: upTo }, role));
  return (
    <SelectField
      label="Role"
      name="role"
      options={offered.map((role) => ({ value: role, label: ROLE_TITLES[role] }))}
      hint={offered.map((role) => (
        <span key={role} className="block">
          <span className="font-medium text-ink">{ROLE_TITLES[role]}</span> {ROLE_DUTIES[role]}.
        </span>
      ))}
      {...select}
    />
  );
}
