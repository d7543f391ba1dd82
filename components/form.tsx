'use client';

import type { ReactNode } from 'react';
import { Button, type ButtonLook } from './button';
import { ProblemNote } from './callout';
import { useAction } from './use-action';

export interface FormProps {
  /** The label of the button that submits. */
  submit: string;
  submitVariant?: ButtonLook['variant'];
  /** Gets the fields by name; a box that is not ticked is absent. What it throws is shown, and the fields are kept. */
  onSubmit: (values: Record<string, string>, data: FormData) => unknown;
  /** Whether the page is rendered afresh after a success. */
  refresh?: boolean;
  /** Beside the button that submits. */
  buttons?: ReactNode;
  children?: ReactNode;
}

/** A form with no button or state of its own, which the page's script submits. */
export function BareForm({ onSubmit, ...rest }: Pick<FormProps, 'onSubmit' | 'children'> & { className: string }) {
  return (
    <form
      // Until the page's script runs, a submit must not put a password in the address.
      method="post"
      onSubmit={(event) => {
        event.preventDefault();
        // A dialog's form may lie inside another.
        event.stopPropagation();
        const data = new FormData(event.currentTarget);
        onSubmit(Object.fromEntries(data) as Record<string, string>, data);
      }}
      {...rest}
    />
  );
}

export function Form({ submit, submitVariant = 'primary', onSubmit, refresh, buttons, children }: FormProps) {
  const { run, pending, problem } = useAction({ refresh });
  return (
    <BareForm className="space-y-4" onSubmit={(values, data) => pending || run(() => onSubmit(values, data))}>
      {children}
      <ProblemNote problem={problem} />
      <div className="flex flex-wrap justify-end gap-2 pt-1">
        {buttons}
        <Button type="submit" variant={submitVariant} pending={pending}>
          {submit}
        </Button>
      </div>
    </BareForm>
  );
}
