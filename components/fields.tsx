import { ChevronDown } from 'lucide-react';
import { type ComponentProps, type ReactNode, useId } from 'react';

interface Labelled {
  label: string;
  hint?: ReactNode;
}

interface FieldProps extends Labelled {
  className?: string;
  children: (control: { id: string; 'aria-describedby'?: string }) => ReactNode;
}

/** A label and a hint around any control. */
export function Field({ label, hint, className = '', children }: FieldProps) {
  const id = useId();
  return (
    <div className={`min-w-0 space-y-1 ${className}`}>
      <label htmlFor={id} className="block font-medium">
        {label}
      </label>
      {children({ id, 'aria-describedby': hint ? `${id}-hint` : undefined })}
      {hint && (
        <p id={`${id}-hint`} className="text-xs text-muted">
          {hint}
        </p>
      )}
    </div>
  );
}

type TextProps<Tag extends 'input' | 'textarea'> = Labelled & ComponentProps<Tag> & { mono?: boolean };

export function TextField({ label, hint, className, mono, ...input }: TextProps<'input'>) {
  const look = `field w-full ${mono ? 'font-mono text-xs' : ''}`;
  return (
    <Field label={label} hint={hint} className={className}>
      {(control) => <input autoComplete="off" spellCheck={false} className={look} {...control} {...input} />}
    </Field>
  );
}

export function TextAreaField({ label, hint, className, mono, ...input }: TextProps<'textarea'>) {
  const look = `field block h-auto w-full py-1.5 ${mono ? 'font-mono text-xs/5' : ''}`;
  return (
    <Field label={label} hint={hint} className={className}>
      {(control) => <textarea rows={3} spellCheck={false} className={look} {...control} {...input} />}
    </Field>
  );
}

type SelectProps = ComponentProps<'select'> & { options: readonly (string | { value: string; label: string })[] };

/** A bare select, which needs an `aria-label`. */
export function Select({ options, className = '', ...select }: SelectProps) {
  return (
    <div className={`relative flex items-center ${className}`}>
      <select className="field w-full cursor-pointer appearance-none truncate pr-7" {...select}>
        {options.map((option) => {
          const { value, label } = typeof option === 'string' ? { value: option, label: option } : option;
          return (
            <option key={value} value={value}>
              {label}
            </option>
          );
        })}
      </select>
      <ChevronDown className="icon pointer-events-none absolute right-2 size-3.5 text-muted" />
    </div>
  );
}

export function SelectField({ label, hint, className, ...select }: Labelled & SelectProps) {
  return (
    <Field label={label} hint={hint} className={className}>
      {(control) => <Select {...control} {...select} />}
    </Field>
  );
}

export function CheckboxField({ label, hint, className = '', ...input }: Labelled & ComponentProps<'input'>) {
  const id = useId();
  return (
    <div className={`flex gap-2 ${className}`}>
      <input id={id} type="checkbox" aria-describedby={hint ? `${id}-hint` : undefined} className="mt-0.5" {...input} />
      <div className="min-w-0">
        <label htmlFor={id} className="block font-medium">
          {label}
        </label>
        {hint && (
          <p id={`${id}-hint`} className="text-xs text-muted">
            {hint}
          </p>
        )}
      </div>
    </div>
  );
}
