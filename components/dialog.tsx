'use client';

import { X } from 'lucide-react';
import { type ReactNode, useEffect, useId, useRef, useState } from 'react';
import { Button, type ButtonLook } from './button';
import { ProblemNote } from './callout';
import { Form, type FormProps } from './form';
import { useAction } from './use-action';

interface DialogProps {
  title: string;
  wide?: boolean;
  onClose: () => void;
  children: ReactNode;
}

/** Open for as long as it is rendered. The focus starts in its first field, and returns to where it was. */
export function Dialog({ title, wide, onClose, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    dialog.current?.showModal();
    return () => opener?.focus();
  }, []);
  return (
    <dialog
      ref={dialog}
      aria-labelledby={id}
      onClose={(event) => event.target === event.currentTarget && onClose()}
      className={`panel mx-auto mt-[10dvh] max-h-[80dvh] w-[calc(100%-2rem)] p-5 text-left text-sm font-normal whitespace-normal text-ink shadow-xl backdrop:bg-[#000]/45 ${wide ? 'max-w-3xl' : 'max-w-md'}`}
    >
      <h2 id={id} className="mb-4 pr-8 text-[15px] font-semibold wrap-anywhere">
        {title}
      </h2>
      <div className="space-y-4">{children}</div>
      <Button variant="quiet" small aria-label="Close" onClick={onClose} className="absolute top-4 right-4">
        <X />
      </Button>
    </dialog>
  );
}

interface TriggerProps extends ButtonLook {
  /** What the button on the page shows. */
  label: ReactNode;
  /** Its name for screen readers, where `label` is an icon or is repeated in every row. */
  name?: string;
  disabled?: boolean;
}

/** A button that opens a form in a dialog, which closes after a success. With text for fields, it asks to confirm. */
export function FormDialog(props: TriggerProps & FormProps & Pick<DialogProps, 'title' | 'wide'>) {
  const { label, name, variant, small, disabled, title, wide, onSubmit, ...form } = props;
  const [open, setOpen] = useState(false);
  const close = () => setOpen(false);
  return (
    <>
      <Button variant={variant} small={small} disabled={disabled} aria-label={name} onClick={() => setOpen(true)}>
        {label}
      </Button>
      {open && (
        <Dialog title={title} wide={wide} onClose={close}>
          <Form
            buttons={<Button onClick={close}>Cancel</Button>}
            {...form}
            onSubmit={async (values, data) => {
              await onSubmit(values, data);
              close();
            }}
          />
        </Dialog>
      )}
    </>
  );
}

interface RemoveProps extends Pick<TriggerProps, 'variant' | 'small' | 'disabled'>, Pick<FormProps, 'refresh'> {
  verb?: string;
  subject: string;
  action: () => unknown;
  /** What follows from it. */
  children: ReactNode;
}

/** Asks before it does away with `subject`. It looks as befits a table's row, unless told otherwise. */
export function RemoveButton({ verb = 'Remove', subject, action, ...rest }: RemoveProps) {
  return (
    <FormDialog
      small
      variant="quiet"
      label={verb}
      name={`${verb} ${subject}`}
      title={`${verb} ${subject}?`}
      submit={verb}
      submitVariant="danger"
      onSubmit={action}
      {...rest}
    />
  );
}

/** A button that acts at once. An error opens in a dialog. */
export function ActionButton({ label, name, action, ...look }: TriggerProps & { action: () => unknown }) {
  const { run, pending, problem, dismiss } = useAction();
  return (
    <>
      <Button {...look} aria-label={name} pending={pending} onClick={() => run(action)}>
        {label}
      </Button>
      {problem && (
        <Dialog title="That did not work" onClose={dismiss}>
          <ProblemNote problem={problem} />
        </Dialog>
      )}
    </>
  );
}
