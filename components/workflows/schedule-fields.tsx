'use client';

import { useId, useState } from 'react';
import { api } from '@/components/api';
import { SelectField, TextField } from '@/components/fields';
import { useSettled } from '@/components/settings/use-settled';
import { useRequest } from '@/components/use-request';
import { NextRuns } from './next-runs';

const BY_HAND = '';
const CUSTOM = 'custom';
const PRESETS = [
  { value: BY_HAND, label: 'Only by hand' },
  { value: '*/15 * * * *', label: 'Every 15 minutes' },
  { value: '0 * * * *', label: 'Every hour' },
  { value: '0 2 * * *', label: 'Every night' },
  { value: '0 6 * * 1-5', label: 'Every weekday morning' },
  { value: CUSTOM, label: 'Another schedule' },
];

export function ScheduleFields({ initial, initialZone }: { initial: string; initialZone?: string }) {
  const [schedule, setSchedule] = useState(initial);
  const [preset, setPreset] = useState(PRESETS.some(({ value }) => value === initial) ? initial : CUSTOM);
  const [timeZone, setTimeZone] = useState(initialZone ?? Intl.DateTimeFormat().resolvedOptions().timeZone);
  const zones = useId();
  return (
    <div className="space-y-3">
      <div className="grid gap-4 sm:grid-cols-3">
        <SelectField
          label="Runs"
          options={PRESETS}
          value={preset}
          onChange={({ target: { value } }) => {
            setPreset(value);
            setSchedule(value === CUSTOM ? schedule || '0 2 * * *' : value);
          }}
        />
        {preset !== BY_HAND && (
          <>
            <TextField
              label="Cron expression"
              name="schedule"
              mono
              required
              hint="Minute, hour, day, month, weekday."
              value={schedule}
              onChange={({ target }) => {
                setPreset(CUSTOM);
                setSchedule(target.value);
              }}
            />
            <TextField
              label="Time zone"
              name="timeZone"
              required
              list={zones}
              value={timeZone}
              onChange={({ target }) => setTimeZone(target.value)}
            />
            <datalist id={zones}>
              {[...new Set(['UTC', ...Intl.supportedValuesOf('timeZone')])].map((zone) => (
                <option key={zone} value={zone} />
              ))}
            </datalist>
          </>
        )}
      </div>
      {preset !== BY_HAND && <Preview schedule={schedule} timeZone={timeZone} />}
    </div>
  );
}

function Preview(typed: { schedule: string; timeZone: string }) {
  const [schedule, timeZone] = [useSettled(typed.schedule), useSettled(typed.timeZone)];
  const { data, problem } = useRequest(
    async (signal) => ({ timeZone, ...(await api('GET /schedule-preview', { schedule, timeZone }, signal)) }),
    `${schedule} ${timeZone}`,
  );
  return (
    <div role="status" className="min-h-16 space-y-1 rounded-md bg-sunken px-3 py-2.5">
      <p className={`font-medium ${problem ? 'text-bad' : ''}`}>{problem?.message ?? data?.description}</p>
      {problem?.fix && <p className="text-muted">{problem.fix}</p>}
      {data && <NextRuns times={data.nextRuns.slice(0, 3)} timeZone={data.timeZone} />}
    </div>
  );
}
