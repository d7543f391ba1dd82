import type { ComponentProps, ReactNode } from 'react';
import { buttonClass } from './button';

type Props = ComponentProps<'input'> & {
  small?: boolean;
  onChoose: (files: FileList | null) => void;
  children: ReactNode;
};

/** A button that opens the browser's file dialog. */
export function FileChooser({ small, onChoose, children, ...input }: Props) {
  return (
    <label
      className={buttonClass({ small }, 'cursor-pointer outline-offset-1 outline-accent has-focus-visible:outline-2')}
    >
      {children}
      <input
        type="file"
        className="sr-only"
        onChange={({ target }) => {
          onChoose(target.files);
          // So that a corrected file can be chosen again.
          target.value = '';
        }}
        {...input}
      />
    </label>
  );
}
