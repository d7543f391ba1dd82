'use client';

import { ChevronDown, Search } from 'lucide-react';
import { useRouter } from 'next/navigation';
import { type ReactNode, useEffect, useRef } from 'react';
import { capitalize, withQuery } from './format';

const TYPING_PAUSE_MS = 150;

interface FiltersProps {
  keep?: Record<string, string | undefined>;
  /** For a search that is costly: typed text waits for Enter. */
  onEnter?: boolean;
  children: ReactNode;
}

/** Keeps its fields in the query string as they change, along with `keep`. */
export function Filters({ keep, onEnter, children }: FiltersProps) {
  const router = useRouter();
  const timer = useRef<ReturnType<typeof setTimeout>>(undefined);
  useEffect(() => () => clearTimeout(timer.current), []);

  const apply = (form: HTMLFormElement, delayMs: number) => {
    const values = Object.fromEntries(new FormData(form)) as Record<string, string>;
    clearTimeout(timer.current);
    timer.current = setTimeout(() => router.replace(withQuery({ ...keep, ...values }), { scroll: false }), delayMs);
  };
  return (
    <form
      className="flex flex-wrap gap-2 max-sm:w-full"
      onChange={({ target, currentTarget }) => {
        if (target instanceof HTMLSelectElement) apply(currentTarget, 0);
        else if (!onEnter) apply(currentTarget, TYPING_PAUSE_MS);
      }}
      onSubmit={(event) => {
        event.preventDefault();
        apply(event.currentTarget, 0);
      }}
    >
      {children}
    </form>
  );
}

/** Makes a field follow the address when a link or the Back button changes it, but never under the user's hands. */
function useFollowing<Field extends HTMLInputElement | HTMLSelectElement>(value: string) {
  const field = useRef<Field>(null);
  useEffect(() => {
    if (field.current && field.current !== document.activeElement) field.current.value = value;
  }, [value]);
  return field;
}

export function SearchFilter({ label, value = '' }: { label: string; value?: string }) {
  const input = useFollowing<HTMLInputElement>(value);
  useEffect(() => {
    const focusOnSlash = (event: KeyboardEvent) => {
      const typing = event.target instanceof HTMLInputElement || event.target instanceof HTMLTextAreaElement;
      if (event.key !== '/' || event.ctrlKey || event.metaKey || typing) return;
      event.preventDefault();
      input.current?.focus();
    };
    document.addEventListener('keydown', focusOnSlash);
    return () => document.removeEventListener('keydown', focusOnSlash);
  }, [input]);

  return (
    <div className="relative flex w-full items-center sm:w-64">
      <Search className="icon pointer-events-none absolute left-2.5 size-3.5 text-muted" />
      <input
        ref={input}
        type="search"
        name="search"
        defaultValue={value}
        aria-label={label}
        aria-keyshortcuts="/"
        placeholder={label}
        autoComplete="off"
        spellCheck={false}
        className="field peer w-full pl-8"
      />
      <kbd
        aria-hidden
        className="pointer-events-none absolute right-2 rounded-sm border px-1.5 text-xs text-muted peer-not-placeholder-shown:hidden peer-focus:hidden max-sm:hidden"
      >
        /
      </kbd>
    </div>
  );
}

interface SelectProps {
  name: string;
  label: string;
  value?: string;
  options: string[];
  /** Offers "All". */
  optional?: boolean;
  capitalized?: boolean;
}

export function SelectFilter({ name, label, value = '', options, optional, capitalized }: SelectProps) {
  const select = useFollowing<HTMLSelectElement>(value);
  return (
    <label className="field relative flex items-center pr-0 outline-offset-1 outline-accent has-focus-visible:outline-2">
      <span className="text-muted">{label}</span>
      <select
        ref={select}
        name={name}
        defaultValue={value}
        className="field-sizing-content h-full max-w-56 cursor-pointer appearance-none truncate rounded-md bg-surface pr-7 pl-2 font-medium outline-none"
      >
        {optional && <option value="">All</option>}
        {options.map((option) => (
          <option key={option} value={option}>
            {capitalized ? capitalize(option) : option}
          </option>
        ))}
      </select>
      <ChevronDown className="icon pointer-events-none absolute right-2 size-3.5 text-muted" />
    </label>
  );
}

interface TextProps {
  name: string;
  label: string;
  value?: string;
  placeholder?: string;
  /** The id of a `datalist`. */
  list?: string;
  className?: string;
}

export function TextFilter({ label, value = '', className = '', ...rest }: TextProps) {
  const input = useFollowing<HTMLInputElement>(value);
  return (
    <label
      className={`field flex items-center gap-2 pr-0 outline-offset-1 outline-accent has-focus-visible:outline-2 ${className}`}
    >
      <span className="shrink-0 text-muted">{label}</span>
      <input
        ref={input}
        defaultValue={value}
        autoComplete="off"
        spellCheck={false}
        className="h-full w-full min-w-0 pr-2 font-medium outline-none placeholder:font-normal placeholder:text-muted"
        {...rest}
      />
    </label>
  );
}
