-- Whether the person approved a plan for this delivery: within its turn, or as a prompt that
-- hands a plan over and has had no delivery yet.
select
    exists (
        from calls, delivery
        where calls.line > delivery.line and tool = 'ExitPlanMode' and outcome = 'ok'
    )
    or exists (
        from prompts
        where origin = 'plan' and line > (select coalesce(max(last_line), 0) from deliveries)
    )
