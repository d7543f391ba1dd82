import { Download, LoaderCircle } from 'lucide-react';
import Link from 'next/link';
import type { ComponentProps } from 'react';

const variants = {
  plain: 'button text-ink',
  primary: 'button border-transparent bg-ink text-canvas hover:bg-ink/85',
  danger: 'button border-transparent bg-bad text-canvas hover:bg-bad/85',
  quiet: 'button border-transparent bg-transparent text-muted hover:bg-sunken hover:text-ink',
};

export interface ButtonLook {
  variant?: keyof typeof variants;
  /** For table rows and card corners. */
  small?: boolean;
}

export function buttonClass({ variant = 'plain', small }: ButtonLook, extra = ''): string {
  return `${variants[variant]} ${small ? 'h-7 px-2 text-xs' : ''} ${extra}`;
}

type ButtonProps = ButtonLook & ComponentProps<'button'> & { pending?: boolean };

/** An icon goes among the children. While `pending`, a spinner takes its place and the button keeps the focus. */
export function Button({ variant, small, pending, className = '', onClick, children, ...rest }: ButtonProps) {
  return (
    <button
      type="button"
      aria-disabled={pending || undefined}
      onClick={pending ? (event) => event.preventDefault() : onClick}
      className={buttonClass({ variant, small }, `${pending ? '[&>svg:not(:first-child)]:hidden' : ''} ${className}`)}
      {...rest}
    >
      {pending && <LoaderCircle className="animate-spin" />}
      {children}
    </button>
  );
}

export function LinkButton({ variant, small, className, ...rest }: ButtonLook & ComponentProps<typeof Link>) {
  return <Link prefetch={false} className={buttonClass({ variant, small }, className)} {...rest} />;
}

/** A link, since the browser streams it to a file. */
export function DownloadButton({ small, children, ...link }: Pick<ButtonLook, 'small'> & ComponentProps<'a'>) {
  return (
    <a download className={buttonClass({ small })} {...link}>
      <Download /> {children}
    </a>
  );
}

export function TextLink({ className = '', ...rest }: ComponentProps<typeof Link>) {
  return <Link prefetch={false} className={`link ${className}`} {...rest} />;
}
