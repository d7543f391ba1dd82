import type { ReactNode } from 'react';
import type { WorkerState } from '@/server/schemas/activity';
import { capitalize } from './format';

const tones = {
  neutral: 'bg-sunken text-muted',
  accent: 'bg-accent-soft text-accent',
  good: 'bg-good-soft text-good',
  warn: 'bg-warn-soft text-warn',
  bad: 'bg-bad-soft text-bad',
};
type Tone = keyof typeof tones;

export function Badge({ tone = 'neutral', dot, children }: { tone?: Tone; dot?: boolean; children: ReactNode }) {
  return (
    <span
      className={`inline-flex h-5 shrink-0 items-center gap-1.5 rounded-full px-2 align-top text-xs font-medium ${tones[tone]}`}
    >
      {dot && <span className="size-1.5 rounded-full bg-current" />}
      {children}
    </span>
  );
}

const stateTones: Record<WorkerState, Tone> = {
  starting: 'warn',
  loading: 'accent',
  running: 'good',
  stopped: 'neutral',
  failed: 'bad',
};

export function WorkerStateBadge({ state }: { state: WorkerState }) {
  return (
    <Badge tone={stateTones[state]} dot>
      {capitalize(state)}
    </Badge>
  );
}

export function RegistrationStatus({ status }: { status: string }) {
  return (
    <Badge tone={status === 'active' ? 'good' : status === 'inactive' ? 'warn' : 'neutral'} dot>
      {capitalize(status)}
    </Badge>
  );
}

export function LogFileState({ closed }: { closed: boolean }) {
  return (
    <Badge tone={closed ? 'neutral' : 'accent'} dot>
      {closed ? 'Closed' : 'Open'}
    </Badge>
  );
}
