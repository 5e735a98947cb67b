//! What each format calls the columns that are read.

/// A column, by what it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    Start,
    End,
    Currency,
    Kind,
    Class,
    Resource,
    ResourceName,
    Account,
    Provider,
    Quantity,
    Unit,
    OtherQuantity,
    OtherUnit,
    Description,
    /// The instance type, or text that may name it.
    Machine,
    /// JSON, which on Azure names the machine within its scale set.
    Details,
    Cost,
    /// After discounts, where the bill has any.
    NetCost,
    Commitment,
    Status,
    /// The usage type, in which AWS says that a row is of a capacity reservation.
    UsageType,
    CapacityReservation,
    CapacityStatus,
    /// The node of a row that restates part of that node's cost for a pod.
    Parent,
    Reservation,
    ReservedCost,
    NetReservedCost,
    UnusedUpfront,
    UnusedRecurring,
    PlanCost,
    NetPlanCost,
    Promised,
    Used,
}

const FIELDS: usize = Field::Used as usize + 1;

/// A format of bills.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// FOCUS 1.0 to 1.4.
    Focus,
    /// AWS's Cost and Usage Report, of either generation.
    Cur,
}

/// Names have only their letters and digits, in which the two generations of CUR agree. The first four are needed.
#[rustfmt::skip]
const FOCUS: &[(Field, &str)] = &[
    (Field::Cost,            "EffectiveCost"),
    (Field::Start,           "ChargePeriodStart"),
    (Field::End,             "ChargePeriodEnd"),
    (Field::Resource,        "ResourceId"),
    (Field::Currency,        "BillingCurrency"),
    (Field::Kind,            "ChargeCategory"),
    (Field::Class,           "ChargeClass"),
    (Field::ResourceName,    "ResourceName"),
    (Field::Account,         "SubAccountId"),
    (Field::Provider,        "ProviderName"),
    (Field::Provider,        "ServiceProviderName"),
    (Field::Quantity,        "ConsumedQuantity"),
    (Field::Unit,            "ConsumedUnit"),
    (Field::OtherQuantity,   "PricingQuantity"),
    (Field::OtherUnit,       "PricingUnit"),
    (Field::Description,     "ChargeDescription"),
    (Field::Machine,         "xUsageType"),
    (Field::Machine,         "SkuPriceDetails"),
    (Field::Details,         "xSkuDetails"),
    (Field::Commitment,      "CommitmentDiscountId"),
    (Field::Status,          "CommitmentDiscountStatus"),
    (Field::UsageType,       "xUsageType"),
    (Field::CapacityReservation, "CapacityReservationId"),
    (Field::CapacityStatus,  "CapacityReservationStatus"),
];

#[rustfmt::skip]
const CUR: &[(Field, &str)] = &[
    (Field::Cost,            "LineItemUnblendedCost"),
    (Field::Start,           "LineItemUsageStartDate"),
    (Field::End,             "LineItemUsageEndDate"),
    (Field::Resource,        "LineItemResourceId"),
    (Field::Currency,        "LineItemCurrencyCode"),
    (Field::Kind,            "LineItemLineItemType"),
    (Field::Quantity,        "LineItemUsageAmount"),
    (Field::Unit,            "PricingUnit"),
    (Field::Description,     "LineItemLineItemDescription"),
    (Field::Machine,         "ProductInstanceType"),
    (Field::Machine,         "LineItemUsageType"),
    (Field::UsageType,       "LineItemUsageType"),
    (Field::CapacityReservation, "CapacityReservationCapacityReservationArn"),
    (Field::CapacityStatus,  "CapacityReservationCapacityReservationStatus"),
    (Field::NetCost,         "LineItemNetUnblendedCost"),
    (Field::Parent,          "SplitLineItemParentResourceId"),
    (Field::Reservation,     "ReservationReservationARN"),
    (Field::ReservedCost,    "ReservationEffectiveCost"),
    (Field::NetReservedCost, "ReservationNetEffectiveCost"),
    (Field::UnusedUpfront,   "ReservationUnusedAmortizedUpfrontFeeForBillingPeriod"),
    (Field::UnusedRecurring, "ReservationUnusedRecurringFee"),
    (Field::Commitment,      "SavingsPlanSavingsPlanARN"),
    (Field::PlanCost,        "SavingsPlanSavingsPlanEffectiveCost"),
    (Field::NetPlanCost,     "SavingsPlanNetSavingsPlanEffectiveCost"),
    (Field::Promised,        "SavingsPlanTotalCommitmentToDate"),
    (Field::Used,            "SavingsPlanUsedCommitment"),
];
const NEEDED: usize = 4;

impl Dialect {
    /// The format whose header has `names`, and the place of each of its columns. Of two for one field, the later wins.
    pub fn of(names: &[String]) -> Result<(Self, Vec<Option<usize>>), String> {
        let place = |name: &str| names.iter().position(|other| other.eq_ignore_ascii_case(name));
        let is_it = |dialect: &Self| dialect.columns()[..NEEDED - 1].iter().any(|(_, name)| place(name).is_some());
        let dialect = [Self::Focus, Self::Cur].into_iter().find(is_it).ok_or(
            "it is neither FOCUS nor AWS's Cost and Usage Report: it has no column EffectiveCost or line_item_unblended_cost",
        )?;
        if let Some((field, name)) = dialect.columns()[..NEEDED].iter().find(|(_, name)| place(name).is_none()) {
            let hint = if *field == Field::Resource { ". Export it with resource IDs" } else { "" };
            return Err(format!("it looks like {}, and has no column {name}{hint}", dialect.as_str()));
        }
        let mut places = vec![None; FIELDS];
        dialect
            .columns()
            .iter()
            .for_each(|(field, name)| places[*field as usize] = place(name).or(places[*field as usize]));
        Ok((dialect, places))
    }

    /// Its name in documents.
    pub fn as_str(self) -> &'static str {
        ["FOCUS", "CUR"][self as usize]
    }

    fn columns(self) -> &'static [(Field, &'static str)] {
        [FOCUS, CUR][self as usize]
    }
}
