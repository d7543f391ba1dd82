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

export function Form({ submit, submitVariant = 'primary', onSubmit, refresh, buttons, children }: FormProps) {
  const { run, pending, problem } = useAction({ refresh });
  return (
    <form
      // Until the page's script runs, a submit must not put a password in the address.
      method="post"
      className="space-y-4"
      onSubmit={(event) => {
        event.preventDefault();
        event.stopPropagation();
        const data = new FormData(event.currentTarget);
        if (!pending) run(() => onSubmit(Object.fromEntries(data) as Record<string, string>, data));
      }}
    >
      {children}
      <ProblemNote problem={problem} />
      <div className="flex flex-wrap justify-end gap-2 pt-1">
        {buttons}
        <Button type="submit" variant={submitVariant} pending={pending}>
          {submit}
        </Button>
      </div>
    </form>
  );
}
